# The defaults. docs/ros.md explains them.
/**/kinematics:
  ros__parameters:
    rate: 50.0
    marker_rate: 15.0
    trail_length: 1.5
