# MAVROS for PX4, which takes landing targets only in its own local frame. docs/navigation.md has the recipe.
/**/local_position:
  ros__parameters:
    frame_id: map
    tf:
      send: true
      frame_id: map
      child_frame_id: base_link

/**/landing_target:
  ros__parameters:
    listen_lt: false
    mav_frame: LOCAL_NED
    land_target_type: VISION_FIDUCIAL
    tf:
      listen: false
      send: false
