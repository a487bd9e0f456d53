# The defaults, which suit the simulator. docs/ros-controller.md explains them.
# robot_adds_gravity and robot_adds_friction have none: a profile from hardware/ gives them.
/**/controller:
  ros__parameters:
    output: effort
    law: computed_torque
    # Gains are <law>.<gain>, one value or one a joint:
    # computed_torque:
    #   kp: 400.0
    #   kd: 40.0

    torque_limit: [0.0]
    torque_rate_limit: [0.0]
    braking_deceleration: [8.0]
    max_tracking_error: [0.3]
    overspeed_factor: 1.25
    limit_margin: 0.02
    recovery_range: 0.1
    state_timeout: 0.5
    release_speed: 0.5
    driver_period: 0.0
    driver_delay: 0.0

    path_tolerance: [0.0]
    goal_tolerance: [0.0]
    stopped_velocity_tolerance: [0.05]
    goal_time_tolerance: 0.0

    check_collisions: true
    stream_speed: [0.0]
    stream_acceleration: [15.0]
    stream_jerk: [0.0]
    stream_clearance: 0.02
    # workspace: [-0.8, -0.8, 0.05, 0.8, 0.8, 1.2]
    allow_nonzero_velocity_at_trajectory_end: false
    allow_partial_joints_goal: false

    servo_lag: 0.12
    servo_tolerance: [0.05]

    estimate_payload: false
    update_payload: false
    estimate_wrench: false
    collision_torque: [0.0]

    plugin: ''
    plugin_timeout: 0.5
    controller_manager: ''
    guard_wait: 0.0
    report_rate: 50.0
    feedback_rate: 20.0
