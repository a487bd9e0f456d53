"""Stiffness for joints whose rotor inertia the description does not give.

Feedback passes through the mass matrix, so a wrist that is modelled as a bare link is far too soft
for real friction. But a simulator's wrist may really be that light, and would not bear more gain.
So the `rotor` inertia that feedback assumes starts at zero. It grows while the joint is off its
reference, up to what is usual for a motor of that strength, and falls as soon as the joint shows
itself to be lighter. What `inertia` has found of the whole arm bounds it both ways.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.inertia import bearable_rotor, geared, weaken
from robot_mechanics.runtime.kernels.load import (
    SPEEDING,
    TORQUE,
    fitted_rotor,
    may_be_geared,
    rotor_evidence,
)
from robot_mechanics.runtime.kernels.loop import lag
from robot_mechanics.runtime.kernels.mechanics import (
    MUCH_LIKE_A_WEIGHT,
    is_light,
    looks_like_weight,
)
from robot_mechanics.runtime.kernels.record import BRAKE, DAMP, PATH, RUNNING, Record
from robot_mechanics.runtime.kernels.reference import RESTING_SPEED
from robot_mechanics.runtime.kernels.ringing import CALM_TIME, LONGEST_SWING

_TOLERATED_ERROR = 4e-3  # rad or m
_GROWTH, _GENTLE_GROWTH = 50.0, 20.0  # 1/s
_SHORT_LAG, _LONG_LAG = 0.005, 0.011  # s
_DRAGGED, _KICK, _FLUNG = 0.03, 0.1, 0.3  # rad/s or m/s
_RETURN_RATE = 15.0  # 1/s; the speed for each rad of error, at the default gains
_HAND_TIME, _WITHDRAWAL = 1.0, 0.05  # s
_LONGEST_TRY = 0.3  # s for which a joint that does not answer keeps what it has gained
_RECOVERY, _RECOVERY_IN_NEED = 0.05, 20.0  # 1/s, of the bound that a light joint has set
_LIFT_TIME = 0.02  # s in which a joint is given the inertia of its weight
_LIFT_SPEED = 0.15  # rad/s or m/s, at which growing stiffness may raise a weight
_HEAVY_SAG = 0.02  # rad or m
_PULL_RATE, _PULL_DAMPING = 5.0, 60.0  # 1/s
_PULL_SPEED, _FAR = 0.2, 0.5  # rad/s or m/s, and the error (rad or m) that doubles it


@routine
def stiffen(w: Record) -> None:
    lifts, gears = _lifts_a_weight(w), geared(w)
    may_grow = _may_grow(w, lifts)
    # What a joint has borne in a quick loop, it may not bear in a slower one.
    late = max(lag(w), 0.5 * (1.0 - gears) * w.dt, _SHORT_LAG)
    kept = (w.lag_on_trial / late) ** 3 if late > 1.3 * w.lag_on_trial else 1.0
    w.lag_on_trial = late if kept < 1.0 else w.lag_on_trial + w.dt * min(late - w.lag_on_trial, 0.0)
    for j in range(w.dof):
        usual = w.usual_rotor[j]
        if usual == 0.0:
            continue
        weaken(w, j, max(kept * w.rotor[j], gears * usual))
        before = w.rotor[j]
        _heed_jolts(w, j)
        _heed_overshoot(w, j)
        _prove(w, j)
        calm = w.swings[j] < 2.0 or w.swing_time[j] > LONGEST_SWING
        # In a slow loop a trial would fling a light joint before it is seen to fail.
        shown = max(w.rotor_estimate[j], gears * usual)
        led = _is_in_a_hand(w, j)
        if led and not w.weighs:
            _withdraw(w, j)
        # Nor would it be seen to fail if the velocity is false.
        free = not led and (w.v[j] != 0.0 or abs(w.estimated_v[j]) < 0.5 * _KICK)
        if may_grow and calm and free and (late < _LONG_LAG or w.rotor[j] < shown):
            _grow(w, j, late)
        recovery = _RECOVERY_IN_NEED if w.taut[j] and calm else _RECOVERY
        bound = w.most_rotor[j] + recovery * w.dt * (w.most_rotor[j] + w.mass[j, j])
        w.most_rotor[j] = min(bound, usual)
        # A heavy joint gets no more than its motion, or the arm's, has shown it to have.
        w.rotor[j] = min(w.rotor[j], max(usual - w.mass[j, j], shown), bearable_rotor(w, j))
        weaken(w, j, w.most_rotor[j])
        if lifts and late < _LONG_LAG and is_light(w, j):
            lacking = max(min(w.carried[j], usual) - w.rotor[j], 0.0)
            w.rotor[j] += share_of(w.dt, _LIFT_TIME) * lacking
        if not led and _coasts(w, j):
            own = gears * rotor_evidence(w, j) * min(fitted_rotor(w, j), w.most_rotor[j])
            w.rotor[j] = max(w.rotor[j], own)
        w.proven_rotor[j] = min(w.proven_rotor[j], w.rotor[j])
        w.growth[j] = w.rotor[j] - before if w.rotor[j] > 1.005 * before else 0.0


@routine
def drop_unproven_rotors(w: Record) -> None:
    for j in range(w.dof):
        w.rotor[j] = w.proven_rotor[j]


@inline
def gentle_pull(w: Record, j: int) -> float:
    """For a `limp` law: about as much as a geared joint's friction, so that a hand still wins."""
    error = w.shown[0, j] - w.q[j]
    most = _PULL_SPEED * min(1.0 + abs(error) / _FAR, 2.0)
    speed = clip(_PULL_RATE * error, -most, most)
    return float(geared(w) * w.rotor[j] * _PULL_DAMPING * (speed + w.shown[1, j] - w.v[j]))


@inline
def _prove(w: Record, j: int) -> None:
    """A rotor is proven once its joint moves as asked. One that moves nothing is given up."""
    error = w.rows[0, j] - w.q[j]
    asked = w.v[j] * (w.rows[1, j] + _RETURN_RATE * error) > 0.0 and w.source not in (BRAKE, DAMP)
    if abs(w.v[j]) > 0.01 and asked and not (w.taut[j] or w.strained or w.yielding):
        w.proven_rotor[j] += share_of(w.dt, 0.05) * (w.rotor[j] - w.proven_rotor[j])
        w.stuck_for[j] = w.excused_error[j] = 0.0
    elif w.rotor[j] > 1.5 * w.proven_rotor[j] and abs(w.v[j]) < 0.01:
        w.stuck_for[j] += w.dt
    if w.stuck_for[j] > _LONGEST_TRY:
        w.rotor[j], w.excused_error[j], w.stuck_for[j] = w.proven_rotor[j], error, 0.0


@inline
def _grow(w: Record, j: int, late: float) -> None:
    error, rate = w.rows[0, j] - w.q[j], w.rows[1, j] - w.v[j]
    need = min(abs(error), abs(error - w.excused_error[j])) / _TOLERATED_ERROR - 1.0
    if w.source == DAMP:
        need = abs(rate) / RESTING_SPEED - 1.0
    elif w.phase != RUNNING and abs(w.v[j]) < 0.02:  # in a stop, standing is all that is asked
        need = 0.0
    if need <= 0.0:
        return
    # A joint that moves gets a jolt from a gain that grows too fast, and so does one that sags.
    stuck = abs(w.v[j]) < max(0.01, 0.25 * abs(w.rows[1, j])) or w.source == DAMP
    growth = (_GROWTH if stuck else _GENTLE_GROWTH) * _SHORT_LAG / late * min(need, 1.0)
    if w.carried[j] and geared(w) < 0.5 and w.source != DAMP:
        sinking = max(rate * error / abs(error), 0.0)
        growth = min(growth, (_LIFT_SPEED + 3.0 * sinking) / abs(error))
    step = min(growth * w.dt, 0.2)
    w.rotor[j] += step * (w.rotor[j] + min(w.mass[j, j], 0.1 * w.usual_rotor[j]))


@inline
def _lifts_a_weight(w: Record) -> bool:
    """Whether the heavy joints bear a weight, and stay near their reference under it."""
    lifts = w.weighs and w.phase == RUNNING and not (w.compliant or w.needs_motors)
    for j in range(w.dof):
        lifts &= is_light(w, j) or abs(w.rows[0, j] - w.q[j]) < _HEAVY_SAG
    return bool(lifts)


@inline
def _may_grow(w: Record, lifts: bool) -> bool:
    """If a heavy joint does not answer, it is not friction that holds the light ones."""
    held = False
    for j in range(w.dof):
        heavy = not is_light(w, j)
        # A stream turns so briskly that any joint lags at times.
        lags = w.obeyed_for == 0.0 or (w.source == PATH and abs(w.v[j]) < 0.25 * abs(w.rows[1, j]))
        held |= heavy and w.taut[j] != 0.0 and lags and w.strained
        held |= heavy and w.all_still and w.rows[1, j] != 0.0 and w.obeyed_for == 0.0
    if held and not lifts:
        drop_unproven_rotors(w)
    soft = w.phase == RUNNING and (w.compliant or w.needs_motors)
    soft &= not (w.limp and geared(w) > 0.0)
    return not (held or soft or w.yielding)


@inline
def _coasts(w: Record, j: int) -> bool:
    """Whether a light joint outruns a stop, as a rotor does that is braked like a bare link."""
    outruns = abs(w.v[j]) > abs(w.rows[1, j]) + _KICK and w.v[j] * (w.rows[0, j] - w.q[j]) <= 0.0
    return bool(outruns and w.phase != RUNNING and is_light(w, j))


@inline
def _is_in_a_hand(w: Record, j: int) -> bool:
    """Whether a stopped joint has lately gained speed against its torque, which shows no rotor."""
    v, error = w.v[j], w.rows[0, j] - w.q[j]
    leaves = abs(v) > _DRAGGED and v * error <= 0.0 and not w.weighs
    dragged = leaves and v * w.smooth[TORQUE, j] < 0.0 < v * w.smooth[SPEEDING, j]
    w.dragged_for[j] = _HAND_TIME if dragged else max(w.dragged_for[j] - w.dt, 0.0)
    # The pooled `gearing` is too easily misled by the start of a move to be trusted here.
    shown = w.rotor[j] < rotor_evidence(w, j) * w.rotor_estimate[j]
    if shown or not w.dragged_for[j] or w.phase == RUNNING:
        return False
    return not (w.weighs and looks_like_weight(w, w.smooth[TORQUE], MUCH_LIKE_A_WEIGHT))


@inline
def _withdraw(w: Record, j: int) -> None:
    """What a joint was given for a weight, which has turned out to be a hand."""
    share = share_of(w.dt, _WITHDRAWAL)
    w.rotor[j] += share * (w.proven_rotor[j] - w.rotor[j])
    if is_light(w, j) and not (may_be_geared(w) or w.sinks):
        w.held[j] -= share * w.held[j]
        w.proven[j] -= share * w.proven[j]


@inline
def _heed_overshoot(w: Record, j: int) -> None:
    """A joint that its own push has flung past the reference's speed is lighter than was tried."""
    ahead = math.copysign(1.0, w.calm_push[j]) * (w.v[j] - w.rows[1, j])
    asked = min(_KICK + _RETURN_RATE * abs(w.rows[0, j] - w.q[j]), _FLUNG)
    if ahead > asked and w.phase == RUNNING and not geared(w):
        weaken(w, j, max(rotor_evidence(w, j) * w.rotor_estimate[j], w.mass[j, j]))


@inline
def _heed_jolts(w: Record, j: int) -> None:
    share, rotor = share_of(w.dt, LONGEST_SWING), w.rotor[j]
    w.calm_push[j] += share * (w.last_feedback[j] - w.calm_push[j])
    w.peak_push[j] = max(abs(w.last_feedback[j] - w.calm_push[j]), (1.0 - share) * w.peak_push[j])
    if w.jolt[j] > (0.0 if w.swings[j] > 2.0 else _KICK):
        # It is at most this heavy, unless something else has pushed it.
        inertia = 1.5 * w.peak_push[j] * CALM_TIME / w.jolt[j]
        weaken(w, j, inertia - w.mass[j, j])
    if w.swings[j] > 2.0 and w.swing_time[j] == 0.0 and rotor > 0.3 * w.mass[j, j]:
        w.most_rotor[j] = rotor / 3.0
