"""The safety state machine.

    waiting --first state--> running --fault or stop--> stopped --reset--> running

The first fault is kept until the reset, whatever follows from it.
"""

from collections.abc import Sequence
from enum import Enum

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import kernel
from robot_mechanics.runtime.options import Bounds, Options
from robot_mechanics.runtime.references import SHORTEST_BRAKE
from robot_mechanics.runtime.states import State

UNLIMITED_SPEED = 10.0  # rad/s or m/s; stands in for a velocity limit that is not given
SMALLEST_LEAP = 0.05  # rad or m; well above any encoder's noise


class Phase(Enum):
    WAITING = "waiting"
    RUNNING = "running"
    STOPPED = "stopped"


class Fault(str, Enum):
    NONE = ""
    STOP_REQUESTED = "stop_requested"
    TRACKING_ERROR = "tracking_error"
    OVERSPEED = "overspeed"
    JOINT_LIMIT = "joint_limit"
    OUTSIDE_LIMITS = "outside_limits"
    STALE_STATE = "stale_state"
    INVALID_STATE = "invalid_state"
    LAW_FAILED = "law_failed"
    COLLISION = "collision"
    GUARD_TOOK_OVER = "guard_took_over"


_SAFE, _OVERSPEED, _TRACKING_ERROR, _JOINT_LIMIT = range(4)


class Safety:
    """Says whether the arm may move, and if not, why."""

    def __init__(self, names: Sequence[str], bounds: Bounds, options: Options) -> None:
        self.phase = Phase.WAITING
        self.fault, self.reason = Fault.NONE, ""
        self._names = tuple(names)
        self.configure(bounds, options)

    def configure(self, bounds: Bounds, options: Options) -> None:
        self._bounds, self._options = bounds, options
        self._top_speed = np.where(np.isfinite(bounds.velocity), bounds.velocity, UNLIMITED_SPEED)
        self._table = np.array(
            [
                bounds.velocity * options.overspeed_factor,
                bounds.tracking_error,
                bounds.lower,
                bounds.upper,
                bounds.deceleration,
            ]
        )

    def run(self) -> None:
        self.phase, self.fault, self.reason = Phase.RUNNING, Fault.NONE, ""

    def trip(self, fault: Fault, reason: str) -> bool:
        """Stop for this fault. False if already stopped, or not yet running."""
        if self.phase is not Phase.RUNNING:
            return False
        self.phase, self.fault, self.reason = Phase.STOPPED, fault, reason
        return True

    def check(self, q: Array, v: Array, rows: Array, compliant: bool) -> tuple[Fault, str] | None:
        """The fault in a measured state, given the reference rows.

        A compliant law yields on purpose, so its tracking error is no fault.
        """
        margin = self._options.limit_margin
        found, joint = _inspect(q, v, rows, self._table, margin, compliant)
        if found == _SAFE:
            return None
        name, (fastest, largest_error, lower, upper, _) = self._names[joint], self._table[:, joint]
        if found == _OVERSPEED:
            return Fault.OVERSPEED, f"{name} moves at {v[joint]:.3g}, faster than {fastest:.3g}"
        if found == _TRACKING_ERROR:
            return Fault.TRACKING_ERROR, f"{name} is more than {largest_error:g} off its reference"
        limit = lower if q[joint] - lower < upper - q[joint] else upper
        return Fault.JOINT_LIMIT, (
            f"{name} at {q[joint]:.3f}, moving at {v[joint]:.3f}, was braked before its limit "
            f"{limit:.3f}"
        )

    def check_continuity(self, state: State, before: State) -> tuple[Fault, str] | None:
        """A fault if a position has leapt as no joint can: a glitch, or a simulator's reset."""
        joint = _first_leap(state.q, before.q, self._top_speed, max(state.dt, state.gap))
        if joint < 0:
            return None
        return Fault.INVALID_STATE, (
            f"the position of {self._names[joint]} jumped from {before.q[joint]:.3f} "
            f"to {state.q[joint]:.3f}"
        )

    def velocity_leapt(self, state: State, before: State) -> bool:
        """Whether one of two successive velocities is probably a glitch."""
        return bool((np.abs(state.v - before.v) > self._top_speed / 4).any())

    def check_recoverable(self, q: Array) -> tuple[Fault, str] | None:
        """A fault if a joint is so far outside its limits that the state or the model is wrong."""
        lower, upper, reach = self._bounds.lower, self._bounds.upper, self._options.recovery_range
        for joint in np.flatnonzero((q < lower - reach) | (q > upper + reach)):
            return Fault.OUTSIDE_LIMITS, (
                f"{self._names[joint]} is at {q[joint]:.3f}, more than recovery_range ({reach:g}) "
                f"outside its limits [{lower[joint]:.3f}, {upper[joint]:.3f}]"
            )
        return None

    def recovery_target(self, q: Array) -> Array | None:
        """Where to bring joints that are outside their limits; None if there are none."""
        lower, upper = self._bounds.lower, self._bounds.upper
        outside = (q < lower) | (q > upper)
        if not outside.any():
            return None
        margin = np.minimum(self._options.limit_margin, (upper - lower) / 2)
        return np.where(outside, np.clip(q, lower + margin, upper - margin), q)


@kernel
def _stopping_point(q: float, v: float, deceleration: float) -> float:
    """Where references.Brake would end."""
    return q + v * max(1.5 * abs(v) / deceleration, SHORTEST_BRAKE) / 2


@kernel
def _inspect(
    q: Array, v: Array, rows: Array, table: Array, margin: float, compliant: bool
) -> tuple[int, int]:
    for joint in range(len(q)):
        fastest, largest_error, lower, upper, deceleration = table[:, joint]
        if abs(v[joint]) > fastest:
            return _OVERSPEED, joint
        if not compliant and abs(rows[0, joint] - q[joint]) > largest_error:
            return _TRACKING_ERROR, joint
        # The reference keeps to the limits but may go right up to them, and brake late. So an
        # arm near a limit is at fault only if it would stop beyond its reference.
        stop = _stopping_point(q[joint], v[joint], deceleration)
        planned = _stopping_point(rows[0, joint], rows[1, joint], deceleration)
        if stop > max(upper - margin, planned + margin) and v[joint] > 0.0:
            return _JOINT_LIMIT, joint
        if stop < min(lower + margin, planned - margin) and v[joint] < 0.0:
            return _JOINT_LIMIT, joint
    return _SAFE, 0


@kernel
def _first_leap(q: Array, before: Array, top_speed: Array, elapsed: float) -> int:
    for joint in range(len(q)):
        if abs(q[joint] - before[joint]) > SMALLEST_LEAP + 3.0 * top_speed[joint] * elapsed:
            return joint
    return -1
