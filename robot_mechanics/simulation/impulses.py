"""Friction, joint limits and contact during one step, as impulses found by Gauss-Seidel sweeps.

With W = M⁻¹ and the velocity v_free that the step would reach without them,

    v_new = v_free + W (friction + stop + Jᵀ contact)

``stop`` keeps v_new within its bounds, and only pushes. So does each contact's normal impulse,
while its two tangential ones lie in the friction cone and oppose sliding.
"""

import math

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.matrices import add_scaled, inner
from robot_mechanics.control.kernels.joints import joint_friction

_MOST_SWEEPS = 200
# The sweeps end once none changes a velocity by more than this.
_TOLERANCE = 1e-11


@inline
def _friction_change(row: Array, h: float, impulse: float, v: float, give: float) -> float:
    """The x with impulse + x = -h friction(v + give x), by the Illinois method."""
    a, at_a = 0.0, impulse + h * joint_friction(row, v)
    b = -at_a  # The root lies between a and b wherever friction grows with speed.
    at_b = impulse + b + h * joint_friction(row, v + give * b)
    for _ in range(60):
        if at_a * at_b >= 0.0 or abs(b - a) * give < 0.1 * _TOLERANCE:
            break
        x = b - at_b * (b - a) / (at_b - at_a)
        at_x = impulse + x + h * joint_friction(row, v + give * x)
        if abs(at_x) * give < 0.1 * _TOLERANCE:
            return x
        a, at_a = (b, at_b) if at_x * at_b < 0.0 else (a, 0.5 * at_a)
        b, at_b = x, at_x
    return b


@inline
def _sweep_contact(J: Array, JW: Array, least: float, mu: float, impulse: Array, v: Array) -> float:
    """Update one contact, whose rows are the normal and two tangents. Returns the change in m/s."""
    give = inner(J[0], JW[0])
    if give < 1e-12:  # The robot cannot move this point along the normal.
        return 0.0
    change = max((least - inner(J[0], v)) / give, -impulse[0])
    impulse[0] += change
    add_scaled(v, change, JW[0])
    largest = abs(change) * give
    # One step length for both tangents keeps the friction opposite to the sliding.
    give = inner(J[1], JW[1]) + inner(J[2], JW[2])
    if give < 1e-12:
        return largest
    x, y = impulse[1] - inner(J[1], v) / give, impulse[2] - inner(J[2], v) / give
    shrink = min(mu * impulse[0] / (math.hypot(x, y) + 1e-300), 1.0)
    for row, value in ((1, shrink * x), (2, shrink * y)):
        add_scaled(v, value - impulse[row], JW[row])
        largest = max(largest, abs(value - impulse[row]) * give)
        impulse[row] = value
    return largest


@kernel
def constrained_velocity(
    W: Array,
    v_old: Array,
    v_free: Array,
    h: float,
    friction: Array,
    room: Array,
    J: Array,
    least: Array,
    mu: float,
    contact: Array,
) -> Array:
    """v_new after a step of ``h`` seconds.

    ``room`` (2, dof) holds the lower and upper limits minus the position. ``J`` (contacts, 3, dof)
    gives each contact's velocity, whose normal part must be ``least`` or more. ``contact``
    (contacts, 3) comes in as a guess and goes out as the impulses.
    """
    dof = len(v_old)
    v = v_free.copy()
    rubbing, stop, JW = np.zeros(dof), np.zeros(dof), np.empty_like(J)
    for c in range(len(J)):
        for row in range(3):
            for i in range(dof):
                JW[c, row, i] = inner(J[c, row], W[i])
            add_scaled(v, contact[c, row], JW[c, row])
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for c in range(len(J)):
            largest = max(largest, _sweep_contact(J[c], JW[c], least[c], mu, contact[c], v))
        for i in range(dof):
            give = W[i, i]
            # Friction is taken mid-step, for accuracy, or as much later as keeps it from ringing.
            late = 1.0 - 1.0 / max(h * friction[i, -1] * give, 2.0)
            during = v_old[i] + late * (v[i] - v_old[i])
            change = _friction_change(friction[i], h, rubbing[i], during, late * give)
            rubbing[i] += change
            # A joint that is past a limit may come back, but is not thrown back.
            low, high = min(room[0, i] / h, 0.0), max(room[1, i] / h, 0.0)
            unstopped = v[i] + give * (change - stop[i])
            needed = (min(max(unstopped, low), high) - unstopped) / give
            add_scaled(v, change + needed - stop[i], W[i])
            largest = max(largest, give * (abs(change) + abs(needed - stop[i])))
            stop[i] = needed
        if largest < _TOLERANCE:
            break
    return v
