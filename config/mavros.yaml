# An example for MAVROS. Start it with these parameters, and with these remappings:
#   -r /mavros/vision_pose/pose_cov:=/ghost_deblur/pose
#   -r /mavros/landing_target/pose:=/ghost_deblur/landing_target
# MAVROS takes the landing target in the vehicle's local frame, so give the pipeline `map.landing_frame: map`.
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
