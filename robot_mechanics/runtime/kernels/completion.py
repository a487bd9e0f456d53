"""What a driver leaves out of a state: whole turns, and velocities."""

import math

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.matrices import clip

ABSURD = 1e6  # no joint is this far or this fast, and squares of less do not overflow
_VELOCITY_FILTER_TIME = 0.002  # s; short, since the lag costs the feedback its phase margin


@inline
def share_of(dt: float, time_constant: float) -> float:
    """How far a first-order lag moves towards its input in one step."""
    return dt / (dt + time_constant)


@inline
def nearest_turn(q: float, before: float) -> float:
    return q - math.tau * math.floor((q - before) / math.tau + 0.5)


@inline
def estimated_velocity(before: float, moved: float, dt: float) -> float:
    return before + share_of(dt, _VELOCITY_FILTER_TIME) * (moved / dt - before)


@kernel
def complete(q: Array, v: Array, last_q: Array, last_v: Array, wraps: Array, dt: float) -> None:
    """Unwrap ``q`` and fill in ``v``, for a reader that needs no more checks than that."""
    for j in range(len(q)):
        if wraps[j]:
            q[j] = nearest_turn(q[j], last_q[j])
        if not abs(v[j]) < ABSURD:
            v[j] = estimated_velocity(last_v[j], q[j] - last_q[j], dt)


@inline
def part_of(whole: float, x: float) -> float:
    """As much of ``x`` as lies between zero and ``whole``."""
    return clip(x, min(whole, 0.0), max(whole, 0.0))
