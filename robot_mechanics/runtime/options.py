"""The controller's settings, and the limits that follow from them for one robot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array, choice, per_joint, positive, vector
from robot_mechanics.errors import InputError

PerJoint = float | Array | list[float]

DEFAULT_TORQUE_RATE = 1000.0  # N m/s, or for strong joints the effort limit in TORQUE_RISE_TIME
TORQUE_RISE_TIME = 0.1  # s
BRAKING_EFFORT_SHARE = 0.3  # of the effort limit; the rest is left for gravity and feedback
STREAM_SPEED_SHARE = 0.7  # of the velocity limit
STREAM_RATE_SHARE = 0.7  # of the torque rate limit
USUAL_JERK = 600.0  # rad/s^3 or m/s^3
UNLIMITED_SPEED = 10.0  # rad/s or m/s; stands in for a velocity limit that is not given
# A deceleration is raised until it takes no longer than this (s) to stop from the velocity limit.
LONGEST_STOP = 2.0
LEAST = {
    "overspeed_factor": 0.01,
    "limit_margin": 0.002,
    "release_speed": 0.2,
    "stream_clearance": 0.002,
    "servo_lag": 0.001,
}
OUTPUTS = ("effort", "position", "velocity")
TORQUE_ONLY = ("estimate_payload", "update_payload", "estimate_wrench", "collision_torque")
ROBOT_ADDS = ("robot_adds_gravity", "robot_adds_friction")
FIXED = (*ROBOT_ADDS, "output")


@dataclass(frozen=True, kw_only=True)
class Options:
    """One field for each node parameter of the same name; ros/controller/parameters.py has more.

    Zero turns a check off, or for a limit leaves it to the robot's description.
    """

    robot_adds_gravity: bool
    robot_adds_friction: bool
    output: str = "effort"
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
    driver_delay: float = 0.0
    stream_speed: PerJoint = 0.0
    stream_acceleration: PerJoint = 15.0
    stream_jerk: PerJoint = 0.0
    stream_clearance: float = 0.02
    workspace: Sequence[float] | None = None
    allow_nonzero_velocity_at_trajectory_end: bool = False
    allow_partial_joints_goal: bool = False
    servo_lag: float = 0.12
    servo_tolerance: PerJoint = 0.05

    def __post_init__(self) -> None:
        for field in fields(self):
            value, least = getattr(self, field.name), LEAST.get(field.name, 0.0)
            if field.type is bool and not isinstance(value, bool | np.bool_):
                raise InputError(f"{field.name} must be true or false, not {value!r}")
            if field.type is float:
                if (number := positive(value, field.name, allow_zero=True)) < least:
                    raise InputError(f"{field.name} must be at least {least:g}, but is {value}")
                object.__setattr__(self, field.name, number)  # a file may give it as text
        choice(self.output, OUTPUTS, "output")
        if self.workspace is not None:
            low, high = vector(self.workspace, 6, "workspace").reshape(2, 3)
            if (low >= high).any():
                raise InputError("workspace must be the least x y z, and then the greatest x y z")
        for name in TORQUE_ONLY if self.output != "effort" else ():
            if np.any(getattr(self, name)):
                raise InputError(f"{name} needs output effort, and output is {self.output}")


OPTION_NAMES = frozenset(field.name for field in fields(Options))


def take_options(settings: dict[str, Any], refusal: Callable[[str], str]) -> Options:
    """Remove the options from `settings`. `refusal` words the error for a name that is missing.

    What the robot adds must be said for effort, since a wrong guess moves the arm.
    """
    given = {name: settings.pop(name) for name in OPTION_NAMES & settings.keys()}
    for name in ROBOT_ADDS:
        if given.get(name) is None:
            if given.get("output", Options.output) == "effort":
                raise InputError(refusal(name))
            given[name] = False
    return Options(**given)


def commanded_model(robot: Robot, options: Options) -> Robot:
    """A copy of the robot as it answers our commands: frictionless if it cancels its friction."""
    if not options.robot_adds_friction:
        return robot.copy()
    zero = np.zeros(robot.dof)
    return robot.with_actuators(
        replace(robot.actuators, viscous=zero, coulomb=zero, stiction=zero, offset=zero)
    )


class ControllerLimits:
    """What the controller enforces: one number a joint, infinite where there is no limit."""

    def __init__(self, robot: Robot, options: Options) -> None:
        def read(name: str) -> Array:
            values = per_joint(getattr(options, name), robot.joint_names, name, minimum=0.0)
            return np.where(values > 0.0, values, np.inf)

        limits = robot.limits
        self.lower, self.upper = np.array(limits.lower), np.array(limits.upper)
        self.margin = options.limit_margin
        kept = np.minimum(self.margin, (self.upper - self.lower) / 10)  # less, of a short stroke
        self.inner_limits = np.array([self.lower + kept, self.upper - kept])
        self.velocity = np.array(limits.velocity)
        # A drive that takes positions may be described with any effort limit, and any inertia.
        self.effort = effort = options.output == "effort"
        self.torque = np.minimum(limits.effort, read("torque_limit"))
        self.torque = self.torque if effort else np.full(robot.dof, np.inf)
        rate = read("torque_rate_limit")
        usual_rate = np.maximum(DEFAULT_TORQUE_RATE, limits.effort / TORQUE_RISE_TIME)
        self.torque_rate = np.where(np.isfinite(rate), rate, usual_rate)
        self.top_speed = np.where(np.isfinite(limits.velocity), limits.velocity, UNLIMITED_SPEED)
        M = np.abs(robot.mass_matrix(robot.home)) if effort else np.zeros((robot.dof, robot.dof))
        feasible = BRAKING_EFFORT_SHARE * self.torque / np.maximum(M.diagonal(), 1e-12)
        weakest = np.minimum(self.top_speed, np.pi) / LONGEST_STOP

        def acceleration(name: str) -> Array:
            wanted = read(name)
            self.raised += [name] if (wanted < weakest).any() else []
            given = np.minimum(np.maximum(wanted, weakest), feasible)
            return np.where(np.isfinite(given), given, getattr(Options, name))

        self.raised: list[str] = []
        self.deceleration = acceleration("braking_deceleration")
        speed, jerk = read("stream_speed"), read("stream_jerk")
        usual_jerk = STREAM_RATE_SHARE * self.torque_rate / np.maximum(M.sum(axis=1), 1e-12)
        self.stream_limits = np.array(
            [
                np.where(
                    np.isfinite(speed),
                    np.minimum(speed, self.top_speed),
                    STREAM_SPEED_SHARE * self.top_speed,
                ),
                acceleration("stream_acceleration"),
                np.where(
                    np.isfinite(jerk), np.maximum(jerk, weakest), np.minimum(usual_jerk, USUAL_JERK)
                ),
            ]
        )
        self.ends_in_motion = options.allow_nonzero_velocity_at_trajectory_end
        self.partial_goals = options.allow_partial_joints_goal
        self.servo_tolerance = read("servo_tolerance")
        self.tracking_error = read("max_tracking_error")
        self.collision_torque = read("collision_torque")
        self.path_tolerance = np.array([read("path_tolerance"), np.full(robot.dof, np.inf)])
        self.goal_tolerance = np.array([read("goal_tolerance"), read("stopped_velocity_tolerance")])
        self.goal_time_tolerance = options.goal_time_tolerance or np.inf

    def room(self, q: Array, v: Array) -> Array:
        """Each joint's distance to the limit that it moves towards."""
        return np.where(v > 0.0, self.upper - q, q - self.lower)
