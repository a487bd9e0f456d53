# The defaults. docs/hardware.md explains them.
# robot_adds_gravity and robot_adds_friction have none: a profile from hardware/ gives them.
/**/guard:
  ros__parameters:
    output: effort
    timeout: 0.05
    damping: 30.0
    torque_limit: [0.0]
    torque_rate_limit: [0.0]
    limit_margin: 0.02
    driver_period: 0.0
    driver_delay: 0.0
