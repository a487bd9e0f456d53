# The simulator node, with either engine: it applies the torque that it is sent.
/**/controller:
  ros__parameters:
    robot_adds_gravity: false
    robot_adds_friction: false

/**/guard:
  ros__parameters:
    robot_adds_gravity: false
    robot_adds_friction: false
