"""The ways of coming to rest after a fault, and of holding there."""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.inertia import geared
from robot_mechanics.runtime.kernels.load import TORQUE
from robot_mechanics.runtime.kernels.mechanics import LIKE_A_WEIGHT, is_light, looks_like_weight
from robot_mechanics.runtime.kernels.record import (
    BRAKE,
    BRAKING,
    DAMP,
    STILL,
    STOPPED,
    Record,
    inside,
)
from robot_mechanics.runtime.kernels.reference import (
    RESTING_SPEED,
    arm_rests,
    brake,
    brake_joint,
    hold,
    room,
)
from robot_mechanics.runtime.kernels.sensing import take_twist
from robot_mechanics.runtime.kernels.stiffening import drop_unproven_rotors
from robot_mechanics.runtime.kernels.strain import relax
from robot_mechanics.runtime.kernels.weighing import doubt_load, forget_weighing

_HARDEST_DAMPING = 120.0  # 1/s
_NO_LONGER_SLOWING = 0.06  # s; a load makes a damped arm creep for ever
_SINKING_TIME = 0.2  # s to a limit
_YIELD_TIME, _YIELD_LAG = 0.7, 0.05  # s
_YIELD_TRAVEL = 0.05  # rad or m; an arm that gives way further is sinking, or being pushed
_SETTLING_TIME = 0.4  # s
_LEFT_BEHIND = 0.15  # rad/s or m/s


@routine
def brake_from_state(w: Record) -> None:
    """Put the reference on the arm, and keep the load that feedback was bearing."""
    for j in range(w.dof):
        w.held[j] = w.kept_load[j]
    if w.brakes_hard or w.yielding:
        _damp(w)
    else:
        brake(w, w.q, w.v)
    _begin(w)


@routine
def damp_from_state(w: Record) -> None:
    """For a joint that is flung or pushed, which a brake's reference would carry along."""
    _damp(w)
    _begin(w)


@routine
def catch_weight(w: Record) -> None:
    """For an arm that falls under a weight: bear its load, and damp as hard as may be."""
    w.softness = min(w.softness * max(w.law_damping / w.stop_damping, 1.0), 1.0)
    for j in range(w.dof):
        w.held[j] = w.proven[j] = w.smooth[TORQUE, j]
        w.rotor[j] = max(w.rotor[j], w.carried[j], geared(w) * w.usual_rotor[j])
    doubt_load(w)
    damp_from_state(w)


@routine
def give_way(w: Record) -> None:
    """Stop pressing: keep only the load that has long been there, and let the arm move back."""
    weighs = looks_like_weight(w, w.long_proven, LIKE_A_WEIGHT)
    for j in range(w.dof):
        most = 0.5 * w.collision_torque[j] if weighs or not is_light(w, j) else 0.0
        w.long_proven[j] = clip(w.long_proven[j], -most, most)
        if w.phase == STOPPED and w.settle_left > 0.0:  # it gave way just now, and again
            w.long_proven[j] = w.held[j]
        w.held[j] = w.proven[j] = w.kept_load[j] = w.long_proven[j]
    w.yielding, w.yield_left, w.failed_catches = True, _YIELD_TIME, 0
    w.stood, w.sank = arm_rests(w), False
    forget_weighing(w)
    drop_unproven_rotors(w)
    damp_from_state(w)


@routine
def attend_stop(w: Record) -> None:
    """Keep the reference of a stop with an arm that does not move as it was meant to."""
    if w.source == BRAKE:
        for j in range(w.dof):
            if _is_left_behind(w, j):
                # A speed of zero keeps its sign, so that a rebound is followed to its end.
                speed = abs(w.v[j]) if w.v[j] * w.rows[1, j] > 0.0 else 0.0
                brake_joint(w, j, w.q[j], math.copysign(speed, w.brake_v[j]))
                take_twist(w, j)
            # An arm that is heavier than its model brakes late, which near a limit is too late.
            left = room(w, j, w.q[j], w.v[j]) - w.margin
            late = abs(w.v[j]) > abs(w.rows[1, j]) + RESTING_SPEED
            if late and w.v[j] ** 2 > 2.0 * w.deceleration[j] * left:
                _damp(w)
                return
    elif w.source == DAMP:
        _go_on_damping(w)
    elif w.yielding and w.source == STILL:
        _go_on_yielding(w)
    w.settle_left = _SETTLING_TIME if w.yielding else w.settle_left - w.dt
    if w.settle_left > 0.0:
        for j in range(w.dof):
            w.contact_free[j] = w.smooth[TORQUE, j]


@inline
def damping_of(w: Record, j: int, usual: float) -> float:
    """A joint coasts v / d, so d is raised until that is at most half the way to its limit."""
    left = max(room(w, j, w.q[j], w.v[j]), 1e-9)
    return clip(2.0 * abs(w.v[j]) / left, usual, max(usual, _HARDEST_DAMPING))


@inline
def _is_left_behind(w: Record, j: int) -> bool:
    """By the brake's reference. One that a weight has moved needs the torque of its error."""
    way = math.copysign(1.0, w.brake_v[j])
    bears = w.weighs and (way * (w.q[j] - w.rows[0, j]) > 0.0 or w.rows[1, j] == 0.0)
    return bool(way * (w.rows[1, j] - w.v[j]) > _LEFT_BEHIND and not bears)


@inline
def _begin(w: Record) -> None:
    relax(w)
    w.blend_left, w.takes_torque_over = 0.0, False
    for j in range(w.dof):
        w.integral[j] = 0.0
        take_twist(w, j)


@inline
def _damp(w: Record) -> None:
    hold(w, w.q)
    w.source, w.mode, w.least_speed, w.slowed_at = DAMP, BRAKING, math.inf, 0.0


@inline
def _go_on_damping(w: Record) -> None:
    speed, cornered = 0.0, False
    for j in range(w.dof):
        w.rows[0, j] = w.yield_from[j] = w.q[j]
        speed += w.mass[j, j] * w.v[j] ** 2
        left = room(w, j, w.q[j], w.v[j])
        cornered |= abs(w.v[j]) > 0.01 and left < w.margin
        # Damping alone lets a weight sink on. The wrist's was hidden while it sped a rotor up.
        sinks = w.weighs and is_light(w, j) and w.v[j] * (w.smooth[TORQUE, j] - w.held[j]) < 0.0
        if sinks and w.cause == causes.JOINT_LIMIT and left < _SINKING_TIME * abs(w.v[j]):
            w.held[j] = w.proven[j] = w.smooth[TORQUE, j]
    w.elapsed += w.dt
    if speed < 0.8 * w.least_speed:
        w.least_speed, w.slowed_at = speed, w.elapsed
    if cornered or arm_rests(w) or w.elapsed - w.slowed_at > _NO_LONGER_SLOWING:
        for j in range(w.dof):
            w.scratch[j] = inside(w, j, w.q[j])
        hold(w, w.scratch)


@inline
def _go_on_yielding(w: Record) -> None:
    w.yield_left -= w.dt
    w.yielding = w.yield_left > 0.0
    for j in range(w.dof):
        w.anchor[j] += share_of(w.dt, _YIELD_LAG) * (inside(w, j, w.q[j]) - w.anchor[j])
        w.sank |= w.stood and abs(w.q[j] - w.yield_from[j]) > 0.1 * _YIELD_TRAVEL
        w.yielding &= abs(w.q[j] - w.yield_from[j]) < _YIELD_TRAVEL
