"""The controller's settings, and the bounds that follow from them for one robot."""

from dataclasses import dataclass, fields, replace

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array, per_joint, positive
from robot_mechanics.errors import InputError

PerJoint = float | Array | list[float]

DEFAULT_TORQUE_RATE = 1000.0  # N m/s, or for strong joints the effort limit in TORQUE_RISE_TIME
TORQUE_RISE_TIME = 0.1  # s
BRAKING_EFFORT_SHARE = 0.3  # of the effort limit; the rest is left for gravity and feedback
LEAST = {"overspeed_factor": 0.01, "limit_margin": 0.002, "release_speed": 0.2}


@dataclass(frozen=True, kw_only=True)
class Options:
    """One field for each node parameter of the same name; ros/controller_parameters.py has more.

    Zero turns a check off, or for a limit leaves it to the robot's description.
    """

    robot_adds_gravity: bool
    robot_adds_friction: bool
    torque_limit: PerJoint = 0.0
    torque_rate_limit: PerJoint = 0.0
    braking_deceleration: PerJoint = 8.0
    max_tracking_error: PerJoint = 0.3
    overspeed_factor: float = 1.25
    limit_margin: float = 0.02
    recovery_range: float = 0.1
    state_timeout: float = 0.5
    path_tolerance: PerJoint = 0.0
    goal_tolerance: PerJoint = 0.0
    stopped_velocity_tolerance: PerJoint = 0.05
    goal_time_tolerance: float = 0.0
    estimate_payload: bool = False
    update_payload: bool = False
    estimate_wrench: bool = False
    collision_torque: PerJoint = 0.0
    release_speed: float = 0.5
    driver_period: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value, least = getattr(self, field.name), LEAST.get(field.name, 0.0)
            if field.type is bool and not isinstance(value, bool | np.bool_):
                raise InputError(f"{field.name} must be true or false, not {value!r}")
            if field.type is float and positive(value, field.name, allow_zero=True) < least:
                raise InputError(f"{field.name} must be at least {least:g}, but is {value}")


OPTION_NAMES = frozenset(field.name for field in fields(Options))


def commanded_model(robot: Robot, options: Options) -> Robot:
    """A copy of the robot as it answers our commands: frictionless if it cancels its friction."""
    if not options.robot_adds_friction:
        return robot.copy()
    zero = np.zeros(robot.dof)
    return robot.with_actuators(
        replace(robot.actuators, viscous=zero, coulomb=zero, stiction=zero, offset=zero)
    )


class Bounds:
    """Every limit as one number a joint, infinite where there is none."""

    def __init__(self, robot: Robot, options: Options) -> None:
        def read(name: str) -> Array:
            values = per_joint(getattr(options, name), robot.joint_names, name, minimum=0.0)
            return np.where(values > 0.0, values, np.inf)

        limits = robot.limits
        self.lower, self.upper = np.array(limits.lower), np.array(limits.upper)
        self.margin = options.limit_margin
        self.velocity = np.array(limits.velocity)
        self.torque = np.minimum(limits.effort, read("torque_limit"))
        rate = read("torque_rate_limit")
        usual_rate = np.maximum(DEFAULT_TORQUE_RATE, limits.effort / TORQUE_RISE_TIME)
        self.torque_rate = np.where(np.isfinite(rate), rate, usual_rate)
        inertia = np.diag(robot.mass_matrix(robot.home))
        feasible = BRAKING_EFFORT_SHARE * self.torque / np.maximum(inertia, 1e-12)
        self.deceleration = np.minimum(read("braking_deceleration"), feasible)
        self.tracking_error = read("max_tracking_error")
        self.collision_torque = read("collision_torque")
        self.path_tolerance = np.array([read("path_tolerance"), np.full(robot.dof, np.inf)])
        self.goal_tolerance = np.array([read("goal_tolerance"), read("stopped_velocity_tolerance")])
        self.goal_time_tolerance = options.goal_time_tolerance or np.inf

    def room(self, q: Array, v: Array) -> Array:
        """Each joint's distance to the limit that it moves towards."""
        return np.where(v > 0.0, self.upper - q, q - self.lower)
