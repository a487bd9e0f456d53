"""The cycle's faults and worries, as the names and sentences that users see."""

from collections.abc import Sequence

import numpy as np

from robot_mechanics._checks import listed
from robot_mechanics.runtime.cycle import Cycle
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels.record import EFFORT, RUNNING, WAITING

_HELD = "the arm is held or blocked, or its driver ignores the commands"
_FAULTS = {
    causes.NONE: ("", ""),
    causes.STOP_REQUESTED: ("stop_requested", "a stop was requested"),
    causes.GUARD_TOOK_OVER: ("guard_took_over", "the guard took over, as commands ceased"),
    causes.LAW_FAILED: ("law_failed", "the law failed: its torque is not finite"),
    causes.OVERSPEED: ("overspeed", "{joint} moves at {value:.3g}, faster than {bound:.3g}"),
    causes.TRACKING_ERROR: ("tracking_error", "{joint} is more than {bound:g} off its reference"),
    causes.JOINT_LIMIT: (
        "joint_limit",
        "{joint} at {value:.3f}, moving at {speed:.3f}, was braked before its limit {bound:.3f}",
    ),
    causes.OUTSIDE_LIMITS: (
        "outside_limits",
        "{joint} is at {value:.3f}, more than recovery_range ({range:g}) "
        "outside its limits [{lower:.3f}, {upper:.3f}]",
    ),
    causes.COLLISION: (
        "collision",
        "{joint} feels an external torque of {value:.3g}, over collision_torque ({bound:g})",
    ),
    causes.PRESSING: (
        "collision",
        "{joint} stands against an external torque of {value:.3g}, "
        "near collision_torque ({bound:g})",
    ),
    causes.BLOCKED: ("blocked", "{joint} stays {value:.3g} off its reference: " + _HELD),
    causes.UNMOVED: (
        "blocked",
        "{joint} does not move under a torque of {value:.3g}: " + _HELD + " or repeats old states",
    ),
    causes.SLOW_LOOP: (
        "slow_loop",
        "a command every {value:.3g} s, with {bound:.3g} s of delay, is too slow to be stable",
    ),
    causes.NO_STATE: ("stale_state", "no valid state of {awaited} for {value:.3g} s"),
    causes.HELD_UP: ("stale_state", "no state was handled for {value:.3g} s, over state_timeout"),
    causes.STRAYED: (
        "stale_state",
        "in {value:.3g} s without states the arm strayed {bound:.3g} from its motion",
    ),
    causes.NO_MOTORS: ("stale_state", "no valid state of the motor-side encoders, <joint>_motor"),
    causes.NOT_FINITE: ("invalid_state", "the position of {joint} is {value}"),
    causes.JUMPED: (
        "invalid_state",
        "the position of {joint} jumped from {bound:.3f} to {value:.3f}",
    ),
    causes.FROZEN: ("invalid_state", "the position of {joint} froze at {value:.3f} as it moved"),
    causes.WRONG_VELOCITY: (
        "invalid_state",
        "the velocity of {joint} is given as {value:.3g}, but its position moves at {bound:.3g}",
    ),
}
_FEW_ANSWERS = 0.5  # of the driver's cycles


def fault_name(cycle: Cycle) -> str:
    return _FAULTS[cycle.w["cause"]][0]


def fault_sentence(cycle: Cycle, names: Sequence[str], awaited: str) -> str:
    w = cycle.w
    numbers = w["fault_joint"], w["fault_value"], w["fault_bound"]
    text = sentence(cycle, names, w["cause"], *numbers, awaited=awaited)
    if w["cause"] in (causes.BLOCKED, causes.TRACKING_ERROR) and w["softness"] < 1.0 and w["delay"]:
        text += f"; the gains were softened, with a delay of {1e3 * w['delay']:.0f} ms"
    return text


def sentence(
    cycle: Cycle,
    names: Sequence[str],
    cause: int,
    joint: int,
    value: float,
    bound: float = 0.0,
    awaited: str = "",
) -> str:
    w = cycle.w
    return _FAULTS[cause][1].format(
        joint=names[joint],
        value=value,
        bound=bound,
        awaited=awaited,
        speed=w["fault_speed"],
        range=w["recovery_range"],
        lower=w["lower"][joint],
        upper=w["upper"][joint],
    )


def worries(cycle: Cycle, names: Sequence[str]) -> list[str]:
    """What is not as it should be, but is no fault."""
    w = cycle.w
    if w["phase"] == WAITING:
        return []
    if w["output"] != EFFORT:
        return ["states are late, so the arm is braked"] * bool(
            w["blind"] and w["phase"] == RUNNING
        )
    saturated = np.flatnonzero(np.abs(cycle["sent"]) >= 0.999 * cycle["torque_limit"])
    found = [f"{names[joint]} is at its torque limit" for joint in saturated.tolist()]
    if w["softness"] < 1.0:
        found.append(
            f"the gains are softened to {w['softness']:.0%}, for a command every "
            f"{1e3 * w['usual_step']:.0f} ms and a delay of {1e3 * w['delay']:.0f} ms, or after a "
            "swing against the torque rate limit"
        )
    elif w["period_known"] and w["period"] < _FEW_ANSWERS * w["usual_step"]:
        found.append("most of the driver's cycles get no new command")
    if (raised := np.flatnonzero(cycle["proven_rotor"] > 0.5 * cycle["usual_rotor"])).size:
        found.append(
            f"{listed(names[joint] for joint in raised.tolist())} needed more stiffness than the "
            "description gives, as it has no rotor inertia"
        )
    if w["blind"] and w["phase"] == RUNNING:
        found.append("states are late, so the arm is braked by the model")
    return found
