"""The parameters of the controller, and those that the guard shares with it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from robot_mechanics.control import LAWS, Gain, Servo
from robot_mechanics.control.gains import Tunable
from robot_mechanics.ros.parameters import Parameter
from robot_mechanics.runtime.options import LEAST, OUTPUTS, Options, take_options

_DEFAULTS = Options(robot_adds_gravity=False, robot_adds_friction=False)


def _option(name: str, description: str, *, per_joint: bool = False, **more: Any) -> Parameter:
    default = getattr(_DEFAULTS, name)
    if not isinstance(default, bool):
        more = {"low": LEAST.get(name, 0.0), **more}
    return Parameter(name, (default,) if per_joint else default, description, live=True, **more)


def _joints(name: str, description: str) -> Parameter:
    return _option(name, f"{description} One value, or one a joint.", per_joint=True)


LAW = Parameter("law", "computed_torque", "The control law; at the start, any class.", live=True)

DRIVE_PARAMETERS = (
    Parameter("output", "effort", "What the arm's drives take.", choices=OUTPUTS),
    Parameter(
        "robot_adds_gravity", (), "Required for effort: the robot adds gravity itself.", item=bool
    ),
    Parameter("robot_adds_friction", (), "Required for effort: it cancels friction.", item=bool),
    _joints("torque_limit", "Bound on the torque, gravity included (N m). 0: the effort limit."),
    _joints("torque_rate_limit", "N m/s. 0: 1000, or ten times the effort limit if that is more."),
    _option("limit_margin", "How far from a joint limit the arm should stop (rad)."),
    _option("driver_period", "The driver's own cycle, for the rate limit (s). 0: measured."),
    _option("driver_delay", "From a command to the state that shows it, at least (s)."),
)

CONTROLLER_PARAMETERS = (
    *DRIVE_PARAMETERS,
    LAW,
    Parameter("laws", (), "More laws to load: classes to import, or entry points.", item=str),
    Parameter("check_collisions", True, "Streams keep clear of the arm itself and of the scene."),
    Parameter("plugin", "", "Run the cycle in ros2_control, as the controller of this name."),
    Parameter("plugin_timeout", 0.5, "It stops if this node is silent so long (s).", low=0.02),
    Parameter("controller_manager", "", "That node, to watch it and to load the plugin."),
    Parameter("guard_wait", 0.0, "Wait this long for a guard before commanding (s).", low=0.0),
    Parameter("report_rate", 50.0, "Of ~/state and the estimates (Hz).", low=1.0, high=1000.0),
    Parameter("feedback_rate", 20.0, "Of a goal's feedback (Hz).", low=1.0, high=1000.0),
    _joints("braking_deceleration", "When stopping (rad/s^2). 0: what the motors allow."),
    _joints("max_tracking_error", "Stop beyond this position error (rad). 0: never."),
    _option("overspeed_factor", "Stop beyond this multiple of a velocity limit."),
    _option("recovery_range", "Return by itself from this far outside a limit (rad)."),
    _option("state_timeout", "Stop after this long without a state (s). 0: never, for lockstep."),
    _joints("path_tolerance", "Default for goals: position error on the way (rad). 0: none."),
    _joints("goal_tolerance", "Default for goals: position error at the end (rad). 0: none."),
    _joints("stopped_velocity_tolerance", "Default for goals: speed at the end (rad/s). 0: none."),
    _option("goal_time_tolerance", "Default for goals: time to meet these (s). 0: for ever."),
    _option("estimate_payload", "Publish ~/payload."),
    _option("update_payload", "Publish it, and give the estimate to the law's model."),
    _option("estimate_wrench", "Publish ~/external_wrench."),
    _joints("collision_torque", "Stop beyond this external joint torque (N m). 0: never."),
    _option("release_speed", "Most that a held arm may gain when it is let go (rad/s)."),
    _joints("stream_speed", "Of streams (rad/s). 0: 70% of the velocity limit."),
    _joints("stream_acceleration", "Of streams (rad/s^2). 0: what the motors allow."),
    _joints("stream_jerk", "Of streams (rad/s^3). 0: what the torque rate allows, up to 600."),
    _option("stream_clearance", "What streams keep from obstacles (m)."),
    Parameter("workspace", (), "Box for a streamed tool: least x y z, greatest x y z.", live=True),
    _option("allow_nonzero_velocity_at_trajectory_end", "Then brake, unless another follows."),
    _option("allow_partial_joints_goal", "Joints that a trajectory does not name stay."),
    _option("servo_lag", "Most time by which drives follow positions or velocities (s)."),
    _joints("servo_tolerance", "Stop if they are this much further behind (rad). 0: never."),
)


def read_options(values: Mapping[str, Any]) -> Options:
    """Options from parameter values; those not among them keep their defaults."""
    return take_options(
        read_changes(values),
        lambda name: (
            f"parameter '{name}' must be set to true or false. It has no default, because a "
            "wrong guess moves the arm. Load a profile from config/hardware: simulator, "
            "gz_ros2_control, franka or ur"
        ),
    )


def gain_parameters(own_laws: Iterable[type[Tunable]]) -> Iterator[Parameter]:
    """``<law>.<gain>`` for every law, and ``servo.<gain>``."""
    owners: tuple[type[Tunable], ...] = (*LAWS.values(), *own_laws, Servo)
    for owner in owners:
        for gain in owner.gain_table:
            if gain.name != "torque_limit":  # the controller has one for all laws
                yield _gain_parameter(f"{owner.name}.{gain.name}", gain)


def read_changes(values: Mapping[str, Any]) -> dict[str, Any]:
    """Parameter values as ``Controller.change`` takes them. An empty gain is None: the default."""
    return {name: None if value == [] else _unwrap(value) for name, value in values.items()}


def _gain_parameter(name: str, gain: Gain) -> Parameter:
    if gain.choices:
        return Parameter(name, gain.default, gain.description, choices=gain.choices, live=True)
    default: Any = ()
    description = f"{gain.description}. Empty: the default for this robot."
    if isinstance(gain.default, int | float) and math.isfinite(gain.default):
        default = float(gain.default) if gain.size == 1 else (float(gain.default),)
        description = f"{gain.description}."
    low, high = (float(x) if math.isfinite(x) else None for x in (gain.minimum, gain.maximum))
    return Parameter(name, default, description, low=low, high=high, live=True)


def _unwrap(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
