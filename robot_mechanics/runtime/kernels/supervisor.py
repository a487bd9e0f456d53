"""Says whether the arm may move, and what happens when it may not.

    waiting --first state--> running --fault or stop--> stopped --reset--> running

The checks run in every phase. Each fault gets its reaction, and the first stays the one reported.
"""

import numpy as np

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels.goal import FAULT, end_goal
from robot_mechanics.runtime.kernels.load import SPEEDING, TORQUE
from robot_mechanics.runtime.kernels.loop import lag
from robot_mechanics.runtime.kernels.mechanics import MUCH_LIKE_A_WEIGHT, looks_like_weight
from robot_mechanics.runtime.kernels.record import (
    BRAKE,
    CHUNK,
    DAMP,
    EFFORT,
    PATH,
    RECOVERING,
    RUNNING,
    STILL,
    STOPPED,
    STREAM,
    Record,
    inside,
)
from robot_mechanics.runtime.kernels.reference import (
    RESTING_SPEED,
    approach,
    brake,
    room,
    slow_down,
    stopping_point,
)
from robot_mechanics.runtime.kernels.sensing import take_twist
from robot_mechanics.runtime.kernels.stopping import (
    brake_from_state,
    catch_weight,
    damp_from_state,
    give_way,
)
from robot_mechanics.runtime.kernels.strain import LONGEST_STRAIN
from robot_mechanics.runtime.kernels.weighing import forget_weighing, is_gripped

ALONG_PATH, FROM_STATE, GIVE_WAY = range(3)
_OTHER_REACTIONS = {
    causes.STOP_REQUESTED: ALONG_PATH,
    causes.COLLISION: GIVE_WAY,
    causes.PRESSING: GIVE_WAY,
    causes.BLOCKED: GIVE_WAY,
    causes.TRACKING_ERROR: GIVE_WAY,
}
REACTIONS = np.array([_OTHER_REACTIONS.get(cause, FROM_STATE) for cause in range(causes.CAUSES)])

_RECOVERY_SPEED = 0.2  # rad/s or m/s
_BRAKE_RISE = 0.04  # s
_LONGEST_SLOWNESS = 0.5  # s
_ASTRAY, _HARD_PUSH = 0.1, 30.0  # rad or m, and that per s^2
_STANDING = 0.01  # rad/s or m/s
_LASTING_SHARE, _LONGEST_PRESS = 0.85, 0.4  # of `collision_torque`, and s
_NEAR_LIMIT, _LEASH = 0.08, 0.03  # rad or m


@routine
def report(w: Record, cause: int, joint: int, value: float, bound: float) -> bool:
    """Stop for this fault, without a reaction. False if an earlier one stands."""
    if w.phase == STOPPED:
        return False
    w.phase, w.cause, w.news = STOPPED, cause, True
    w.fault_joint, w.fault_value, w.fault_bound, w.fault_speed = joint, value, bound, w.v[joint]
    end_goal(w, FAULT)
    return True


@routine
def trip(w: Record, cause: int, joint: int, value: float, bound: float) -> None:
    first, reaction = report(w, cause, joint, value, bound), REACTIONS[cause]
    if w.output != EFFORT:
        if first:
            slow_down(w)
    elif _needs_catching(w, cause, joint, first):
        catch_weight(w)
        return
    elif reaction == GIVE_WAY:
        give_way(w)
    elif cause == causes.OVERSPEED and w.source == STILL and not first:
        damp_from_state(w)
    elif reaction == FROM_STATE or (first and w.presses):
        brake_from_state(w)
    elif first:
        slow_down(w)
        w.takes_torque_over, w.blend_left = True, 0.0
        for j in range(w.dof):
            w.integral[j] = 0.0
            take_twist(w, j)
    if first and w.presses:  # what such a law bore may be a contact, and is let go
        for j in range(w.dof):
            w.held[j] = 0.0


@routine
def check(w: Record) -> None:
    """Every check of a state that is believed."""
    stopped = w.phase == STOPPED
    tracks = w.source in (PATH, STREAM, CHUNK) if stopped else not w.compliant
    if w.doubt == causes.WRONG_VELOCITY and not _is_braking(w):
        trip(w, w.doubt, w.doubt_joint, w.doubt_value, w.doubt_before)
    if not stopped and w.needs_motors and not w.motors_good:
        trip(w, causes.NO_MOTORS, 0, w.motor_silence, 0.0)
    if not stopped and w.slow_for > _LONGEST_SLOWNESS:
        trip(w, causes.SLOW_LOOP, 0, w.usual_step, w.delay)
    for j in range(w.dof):
        _check_contact(w, j)
        if abs(w.v[j]) > w.fastest[j] and not _is_braking(w):
            trip(w, causes.OVERSPEED, j, w.v[j], w.fastest[j])
        # Once the reference has been put on the arm, an error shows as strain.
        if tracks and abs(w.rows[0, j] - w.q[j]) > w.largest_error[j]:
            trip(w, causes.TRACKING_ERROR, j, 0.0, w.largest_error[j])
        elif tracks and w.hosted and not stopped and _is_led_astray(w, j):
            trip(w, causes.TRACKING_ERROR, j, 0.0, _ASTRAY)
        _check_limit(w, j)
    if is_gripped(w):
        _let_be(w)
    elif w.strained_for > LONGEST_STRAIN and not w.eased_for:
        _give_up(w)


@routine
def check_recoverable(w: Record) -> int:
    """A joint so far outside its limits that the state or the model is wrong, or -1."""
    for j in range(w.dof):
        if not w.lower[j] - w.recovery_range <= w.q[j] <= w.upper[j] + w.recovery_range:
            return j
    return -1


@routine
def run_from_state(w: Record, rebrake: bool) -> None:
    """Enter the running phase, and bring back joints that are a little outside their limits."""
    w.phase, w.cause, w.news, w.yielding = RUNNING, causes.NONE, True, False
    w.settle_left, w.failed_catches, w.sank = 0.0, 0, False
    forget_weighing(w)
    outside = False
    for j in range(w.dof):
        w.contact_free[j] = w.held[j] = w.distrust[j] = w.integral[j] = 0.0
        w.scratch[j] = w.q[j]
        if not w.lower[j] <= w.q[j] <= w.upper[j]:
            outside, w.scratch[j] = True, inside(w, j, w.q[j])
    if rebrake or outside:
        brake(w, w.q, w.v)
    if outside:
        approach(w, w.scratch, _RECOVERY_SPEED)
        w.mode = RECOVERING


@inline
def _is_braking(w: Record) -> bool:
    """Whether a fault's brake is at work, which starting again would only weaken."""
    return w.phase == STOPPED and w.source in (BRAKE, DAMP)


@inline
def _needs_catching(w: Record, cause: int, j: int, first: bool) -> bool:
    """Whether a weight takes a joint from its reference, or a compliant one towards a limit."""
    sinks = w.v[j] * w.smooth[TORQUE, j] < 0.0
    if cause == causes.TRACKING_ERROR:
        return bool(sinks and looks_like_weight(w, w.smooth[TORQUE], MUCH_LIKE_A_WEIGHT))
    falls = sinks and w.weighs and w.v[j] * w.drift[SPEEDING, j] > 0.0
    return bool(cause == causes.JOINT_LIMIT and first and w.compliant and falls)


@inline
def _is_led_astray(w: Record, j: int) -> bool:
    """Whether the law itself drives a joint away, which the bound on feedback only slows down."""
    off = w.q[j] - w.rows[0, j]
    away = w.excess[j] * off > _HARD_PUSH * abs(off) and (w.v[j] - w.rows[1, j]) * off > 0.0
    return bool(abs(off) > _ASTRAY and away)


@inline
def _check_contact(w: Record, j: int) -> None:
    felt, most = w.contact_free[j] - w.felt[TORQUE, j], w.collision_torque[j]
    # Friction and the model's error hide part of a contact, on which a joint may stand for ever.
    gained = w.long_proven[j] - w.felt[TORQUE, j]
    stands = w.phase == RUNNING and abs(w.smooth_v[j]) < _STANDING and not (w.presses or w.weighs)
    presses = stands and abs(gained) > _LASTING_SHARE * most
    w.pressed_for[j] = w.pressed_for[j] + w.dt if presses else 0.0
    if abs(felt) > most and w.settle_left <= 0.0 and not w.yielding:
        trip(w, causes.COLLISION, j, felt, most)
    elif w.pressed_for[j] > _LONGEST_PRESS:
        trip(w, causes.PRESSING, j, gained, most)


@inline
def _check_limit(w: Record, j: int) -> None:
    # The reference keeps to the limits but may go right up to them, and brake late. So an arm
    # near a limit is at fault only if it would stop beyond its reference.
    # Under a compliant law nothing holds the arm back until the brake has taken hold.
    late = (_BRAKE_RISE + 2.0 * lag(w)) * (w.compliant and w.phase == RUNNING)
    stop = _late_stop(w.q[j], w.v[j], w.smooth[SPEEDING, j], late, w.deceleration[j])
    planned = _late_stop(w.rows[0, j], w.rows[1, j], w.rows[2, j], late, w.deceleration[j])
    if w.v[j] > 0.0 and stop > max(w.upper[j] - w.margin, planned + w.margin):
        limit = w.upper[j]
    elif w.v[j] < 0.0 and stop < min(w.lower[j] + w.margin, planned - w.margin):
        limit = w.lower[j]
    else:
        return
    # A reference that stands still is the best brake there is.
    if w.phase != STOPPED or not (_is_braking(w) or (w.source == STILL and w.clock >= w.end)):
        trip(w, causes.JOINT_LIMIT, j, w.q[j], limit)
    elif w.source == STILL:
        w.yielding = False


@inline
def _late_stop(q: float, v: float, a: float, late: float, deceleration: float) -> float:
    """Where a joint ends that goes on for ``late`` seconds, gaining speed if it does now."""
    gain = a * late if a * v > 0.0 else 0.0
    return stopping_point(q + late * (v + 0.5 * gain), v + gain, deceleration)


@routine
def _let_be(w: Record) -> None:
    joint = w.strained_joint
    trip(w, causes.BLOCKED, joint, w.rows[0, joint] - w.q[joint], 0.0)
    for j in range(w.dof):  # what moved the joints may have been a hand
        w.rotor[j] = w.proven_rotor[j] = 0.0


@inline
def _give_up(w: Record) -> None:
    """The arm has not come back. If it sinks or nears a limit, letting go would be worse."""
    sinking, cornered = False, False
    for j in range(w.dof):
        giving = w.taut[j] * w.v[j] < -0.4 * RESTING_SPEED
        sinking |= giving
        cornered |= giving and room(w, j, w.q[j], w.v[j]) < _NEAR_LIMIT
    weighs = looks_like_weight(w, w.smooth[TORQUE], MUCH_LIKE_A_WEIGHT)
    if w.sank and not sinking:  # as soon as it gave way; to do so again would lower it for ever
        w.strained_for = 0.0
        return
    if not (cornered or (sinking and weighs)):
        _let_be(w)
        return
    joint = w.strained_joint
    if report(w, causes.BLOCKED, joint, w.rows[0, joint] - w.q[joint], 0.0):
        brake_from_state(w)
    for j in range(w.dof if w.source == STILL else 0):
        w.anchor[j] = clip(w.anchor[j], w.q[j] - _LEASH, w.q[j] + _LEASH)
    w.strained_for, w.failed_catches = 0.0, min(w.failed_catches + 1, 8)
