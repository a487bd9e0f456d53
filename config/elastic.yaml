# A Panda with elastic joints, and the law for it: robot-mechanics up --config elastic
# The values are plausible for harmonic drives, not measured. docs/higher-order.md explains them.
/**/simulator:
  ros__parameters:
    elastic:
      stiffness: [15000.0, 15000.0, 10000.0, 10000.0, 2000.0, 2000.0, 1000.0]
      damping: [10.0, 10.0, 6.0, 6.0, 1.0, 1.0, 0.3]
      backlash: [0.0002]
      motor_inertia: [0.6, 0.6, 0.45, 0.45, 0.2, 0.2, 0.2]

/**/controller:
  ros__parameters:
    law: flatness
    flatness:
      stiffness: [15000.0, 15000.0, 10000.0, 10000.0, 2000.0, 2000.0, 1000.0]
      damping: [10.0, 10.0, 6.0, 6.0, 1.0, 1.0, 0.3]
      backlash: [0.0002]
      motor_inertia: [0.6, 0.6, 0.45, 0.45, 0.2, 0.2, 0.2]

# The law feeds the fourth derivative forward, which only this timing keeps continuous.
/**/ik_server:
  ros__parameters:
    timing: smooth
