# MAVROS for ArduPilot, which takes landing targets only relative to the vehicle. docs/navigation.md has the recipe.
/**/landing_target:
  ros__parameters:
    listen_lt: false
    mav_frame: BODY_FRD
    land_target_type: VISION_FIDUCIAL
    tf:
      listen: false
      send: false
