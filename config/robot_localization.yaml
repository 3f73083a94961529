# An example for robot_localization's global EKF, which then publishes map -> odom (REP 105).
ekf_filter_node:
  ros__parameters:
    frequency: 30.0
    map_frame: map
    odom_frame: odom
    base_link_frame: base_link
    world_frame: map
    # A pose comes up to max_delay after its stamp, so the filter must be able to go back.
    smooth_lagged_data: true
    history_length: 1.0

    pose0: /ghost_deblur/pose
    pose0_config: [true, true, true,
                   true, true, true,
                   false, false, false,
                   false, false, false,
                   false, false, false]
    pose0_differential: false
    pose0_queue_size: 10

    odom0: /odom
    odom0_config: [false, false, false,
                   false, false, false,
                   true, true, true,
                   true, true, true,
                   false, false, false]
