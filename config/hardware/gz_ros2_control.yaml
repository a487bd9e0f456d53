# Gazebo through gz_ros2_control, which applies the torque that it is sent.
/**/controller:
  ros__parameters:
    robot_adds_gravity: false
    robot_adds_friction: false
    state_timeout: 0.1
    goal_tolerance: [0.03]
    goal_time_tolerance: 2.0

/**/guard:
  ros__parameters:
    robot_adds_gravity: false
    robot_adds_friction: false
