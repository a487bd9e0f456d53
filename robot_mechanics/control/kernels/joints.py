"""What is done joint by joint: friction, and the torque limit."""

import math

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, is_finite, kernel
from robot_mechanics.model.actuators import Actuators

# The share of a torque that may be lost on the way to the motors before it counts as saturation.
_SATURATION_TOLERANCE = 0.02
FRICTION_COLUMNS = 9


def friction_table(actuators: Actuators) -> Array:
    """One row a joint, as ``joint_friction`` reads it, and last the friction's steepest slope."""
    breakaway = actuators._excess_stiction
    columns = (
        actuators.viscous,
        actuators.offset,
        actuators.coulomb,
        breakaway,
        actuators.stribeck_velocity,
        actuators.smoothing_velocity,
        actuators.velocity_shift,
        actuators._direction_bias,
        actuators.viscous + (actuators.coulomb + breakaway) / actuators.smoothing_velocity,
    )
    return np.column_stack(columns)


@inline
def joint_friction(row: Array, v: float) -> float:
    level = row[2] + (row[3] * math.exp(-((v / row[4]) ** 2)) if row[3] else 0.0)
    return row[0] * v + row[1] + level * (math.tanh((v + row[6]) / row[5]) - row[7])


@kernel
def add_friction(tau: Array, table: Array, share: Array, v: Array) -> Array:
    """tau + share friction(v)"""
    total = np.empty(len(tau))
    for j in range(len(tau)):
        total[j] = tau[j] + share[j] * joint_friction(table[j], v[j])
    return total


@kernel
def clip_torque(wanted: Array, limit: Array, out: Array) -> bool:
    """Fill ``out``. False if ``wanted`` is too large to compute with."""
    squares = 0.0
    for j in range(len(wanted)):
        squares += wanted[j] ** 2
        out[j] = min(max(wanted[j], -limit[j]), limit[j])
    return is_finite(squares)


@kernel
def falls_short(applied: Array, wanted: Array) -> bool:
    floor = 0.0  # keeps a joint that carries next to nothing from counting
    for torque in wanted:
        floor = max(floor, 0.1 * abs(torque))
    for j in range(len(wanted)):
        if abs(wanted[j] - applied[j]) > _SATURATION_TOLERANCE * (abs(wanted[j]) + floor):
            return True
    return False
