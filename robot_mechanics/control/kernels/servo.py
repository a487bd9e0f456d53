"""One step of resolved-rate servoing."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.matrices import add_scaled, inner
from robot_mechanics.control.kernels.tool import pose_error, singular_directions, tool_motion

FREE, NEAR_SINGULARITY, NEAR_LIMIT = range(3)
# The distance to a limit or a singularity shrinks no faster than at this rate, 1/s.
_APPROACH_RATE = 3.0
# How far ahead the smallest singular value is looked at, rad.
_PROBE = 1e-4


@inline
def _smallest(gains: Array, rank: int) -> float:
    """The least of the ``rank`` largest."""
    least = math.inf
    for gain in gains:
        larger = 0
        for other in gains:
            larger += other > gain
        if larger < rank:
            least = min(least, gain)
    return least


@inline
def _room(limits: Array, q: Array, joint: int, velocity: float) -> float:
    room = limits[1, joint] - q[joint] if velocity > 0.0 else q[joint] - limits[0, joint]
    return max(room, 0.0)


@kernel
def advance(
    bodies: NDArray[Any],
    carrier: int,
    placement: Array,
    rank: int,
    reach: float,
    settings: tuple[float, float, float, float, float],
    limits: Array,
    target: Array,
    twist: Array,
    filters: Array,
    rows: Array,
    dt: float,
) -> int:
    """Move ``rows`` (q, v, a) on, towards the pose ``target``, or if that is empty with ``twist``.

    The rows of ``limits`` are the least and greatest position, the speed and the acceleration.
    Returns what slowed the motion.
    """
    pose_gain, linear_speed, angular_speed, smoothing, stop_below = settings
    q, v, a, dof = rows[0], rows[1], rows[2], rows.shape[1]
    pose, J, _ = tool_motion(bodies, carrier, placement, q, v, a)
    command, gain = (pose_error(target, pose), pose_gain) if len(target) else (twist, 1.0)
    for part, fastest in ((command[:3], linear_speed), (command[3:], angular_speed)):
        speed = math.hypot(math.hypot(part[0], part[1]), part[2])
        if gain * speed > fastest:
            gain = fastest / speed
    share = -math.expm1(-dt / smoothing)
    for row in range(6):
        filters[0, row] += share * (gain * command[row] - filters[0, row])
        filters[1, row] += share * (filters[0, row] - filters[1, row])

    Ut, gains, directions = singular_directions(J, reach)
    wanted = np.zeros(dof)
    for i in range(6):
        add_scaled(wanted, inner(Ut[i], filters[1]) / max(gains[i], stop_below) ** 2, directions[i])

    # All joints are slowed alike, so that the tool keeps its direction.
    factor, status, speed = 1.0, FREE, math.sqrt(inner(wanted, wanted))
    for j in range(dof):
        if factor * abs(wanted[j]) > limits[2, j]:
            factor = limits[2, j] / abs(wanted[j])
    if speed > 1e-12:
        ahead = q.copy()
        add_scaled(ahead, _PROBE / speed, wanted)
        J_ahead = tool_motion(bodies, carrier, placement, ahead, v, a)[1]
        least = _smallest(gains, rank)
        slope = (least - _smallest(singular_directions(J_ahead, reach)[1], rank)) / _PROBE
        allowed = _APPROACH_RATE * max(least - stop_below, 0.0)
        if slope > 1e-3 and factor * slope * speed > allowed:
            factor, status = allowed / (slope * speed), NEAR_SINGULARITY
    for j in range(dof):
        room = _room(limits, q, j, wanted[j])
        allowed = min(_APPROACH_RATE * room, math.sqrt(limits[3, j] * room))
        if abs(wanted[j]) > 1e-6 * speed and factor * abs(wanted[j]) > allowed:
            factor, status = allowed / abs(wanted[j]), NEAR_LIMIT

    share = 1.0
    for j in range(dof):
        wanted[j] = factor * wanted[j] - v[j]
        if share * abs(wanted[j]) > limits[3, j] * dt:
            share = limits[3, j] * dt / abs(wanted[j])
    for j in range(dof):
        new = v[j] + share * wanted[j]
        # A joint that must brake for its limit does not wait for the others.
        stoppable = math.sqrt(2.0 * limits[3, j] * _room(limits, q, j, new))
        new = math.copysign(min(abs(new), max(stoppable, abs(v[j]) - limits[3, j] * dt)), new)
        q[j] += 0.5 * dt * (v[j] + new)
        a[j], v[j] = (new - v[j]) / dt, new
    return status
