"""Bounds the feedback torque to what the arm can shed if what opposes it lets go.

A weight, a wall, a hand and a driver that ignores us all take torque without accelerating the arm.
Only the weight stays. So torque counts as `proven` only once the arm has moved under it as it was
told to, and what lies beyond that is bounded:

- no joint is pushed back to its reference faster than half of `release_speed`, and
- the rate limit can remove it all before a joint has gained about as much again.

An arm that strains at this bound gets a little more, the `catch`. A weight then comes back, and is
proven. Anything else does not, and the supervisor calls the arm blocked.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import part_of, share_of
from robot_mechanics.runtime.kernels.load import TORQUE, may_be_geared
from robot_mechanics.runtime.kernels.loop import answered_share, lag
from robot_mechanics.runtime.kernels.mechanics import (
    MUCH_LIKE_A_WEIGHT,
    accelerate,
    factorise_mass,
    is_light,
    looks_like_weight,
    times_mass,
)
from robot_mechanics.runtime.kernels.record import (
    BRAKE,
    CHUNK,
    DAMP,
    RUNNING,
    STILL,
    STREAM,
    Record,
)
from robot_mechanics.runtime.kernels.reference import RESTING_SPEED
from robot_mechanics.runtime.kernels.weighing import is_in_doubt

LONGEST_STRAIN = 0.45  # s
_DAMPING = 60.0  # 1/s, of the default gains
RETURN_SHARE, _SHED_SHARE, _COMPLIANT_SHED_SHARE = 0.5, 0.4, 0.7  # of `release_speed`
_LEAST_LAG = 0.003  # s
_CATCH_GAIN = 1800.0  # 1/s^2
_CATCH_SPEED = 0.04  # rad/s or m/s, at which a caught joint is to come back
_CATCH_TIME = 0.006  # s; the catch is at most what the rate limit sheds in this time
_SECOND_CATCH = 1.3  # twice as much would throw a bare wrist that is let go
_RETURN_TIME = 0.04  # s; no stiff wall lets a joint come back for so long
_PROOF_RATE = 2.0  # times `stiction`, for each rad that the arm moves: no weight changes faster
_ERROR_SCALE = 0.01  # rad or m
_TOO_FAST = 0.18  # rad/s or m/s; a joint that comes back like this was let go
_CATCH_LEAP = 0.1  # rad/s or m/s; what the catch may add in one lag, unless the load is a weight
_BARE_CATCH_LEAP = 0.3  # and what it may add to a bare wrist until all torque is shed
_WORST_OBEDIENCE = 0.6  # of the squared speed; an arm that misses by more may be moved by hand
_FARTHEST_SAG = 0.15  # rad or m
_SLOWEST_COUNT = 0.7  # a soft loop catches slowly, but must not strain for much longer
_TRUST_TIME = 0.05  # s
_LONG_TIME, _LETTING_GO = 2.0, 0.3  # s


@routine
def bound_feedback(w: Record, compliant: bool) -> None:
    """Cut `wanted` down, and mark the joints that strain in `taut`, with the sign of their push."""
    # A compliant law may press on purpose, so it is credited with the rotors of a real arm.
    rotors = w.most_rotor if compliant else w.rotor
    a, returning = w.scratch, RETURN_SHARE * w.release_speed
    for j in range(w.dof):
        feedback = w.wanted[j] - w.nominal[j]
        w.borne[j] = part_of(feedback, w.proven[j])
        a[j] = w.unproven[j] = feedback - w.borne[j]
    factorise_mass(w, rotors)
    accelerate(w, a)
    damping, late = max(w.law_damping, _DAMPING) * w.softness, max(lag(w), _LEAST_LAG)
    # A spring that is let go stays taut until its joint has overtaken a reference that moves.
    held = compliant and w.strained_for > _TRUST_TIME and w.source != STILL and not w.weighs
    budget = (_COMPLIANT_SHED_SHARE if compliant and not held else _SHED_SHARE) * w.release_speed
    cut, hardest = False, 0.0
    for j in range(w.dof):
        sign = math.copysign(1.0, a[j])
        behind = sign * (w.rows[1, j] - w.v[j])
        stiffest = budget / late if compliant else min(2.0 * damping * returning, budget / late)
        most = stiffest * min(1.0 + behind / returning, 1.0) + damping * max(behind, 0.0)
        if most < 0.0:  # too fast already: a stiff law brakes, and a compliant one lets go
            most = 0.0 if compliant else damping * (returning + behind)
        w.excess[j] = a[j]
        # A joint that is on its way back at full speed is held in check, but does not strain.
        w.taut[j] = sign if abs(a[j]) > most and behind > -0.8 * returning else 0.0
        if abs(a[j]) > most:
            a[j], cut = sign * most, True
        hardest = max(hardest, abs(a[j]))
    shedding = 0.0
    for j in range(w.dof):
        shedding = max(shedding, abs(times_mass(w, rotors, a, j)) / w.torque_rate[j])
    shedding /= answered_share(w)
    share = 1.0
    for j in range(w.dof):
        behind = math.copysign(1.0, a[j]) * (w.rows[1, j] - w.v[j])
        gain = budget + (0.0 if held else max(behind, 0.0))
        if abs(a[j]) * (late + 0.5 * shedding) > gain:
            root = math.sqrt(late * late + 2.0 * shedding * gain / abs(a[j]))
            share = min(share, 2.0 * gain / (abs(a[j]) * (late + root)))
    longest = 0.0
    for j in range(w.dof):
        if share < 1.0 and abs(a[j]) > 0.5 * hardest:
            w.taut[j] = math.copysign(1.0, a[j])
        if cut or share < 1.0:
            w.wanted[j] = w.nominal[j] + w.borne[j] + share * times_mass(w, rotors, a, j)
        longest = max(longest, abs(times_mass(w, rotors, w.catch, j)) / w.torque_rate[j])
    if longest > 0.0:
        allowed = min(_CATCH_TIME * _daring(w) * answered_share(w) / longest, 1.0)
        for j in range(w.dof):
            w.catch[j] *= allowed
        for j in range(w.dof):
            w.wanted[j] += times_mass(w, rotors, w.catch, j)


@routine
def judge_strain(w: Record) -> None:
    """Follow the load with `proven` as far as the arm's motion bears it out."""
    dt, along, square, miss, urgency, pace = w.dt, 0.0, 0.0, 0.0, 1.0, 0.0
    strained, astray, leaping, on_trial, sags = False, False, False, True, True
    most_catch = _CATCH_LEAP * _daring(w) / max(lag(w), _LEAST_LAG)
    most_bare_catch = most_catch if may_be_geared(w) else min(most_catch, _sheddable_catch(w))
    for j in range(w.dof):
        wanted = w.rows[1, j]
        along, square, pace = along + w.v[j] * wanted, square + wanted**2, pace + abs(w.v[j])
        miss += (w.v[j] - wanted) ** 2
        sign = w.taut[j] if w.source != DAMP and not w.yielding else 0.0
        behind = sign * (wanted - w.v[j])
        leaping |= w.catch[j] * (w.v[j] - wanted) > _TOO_FAST * abs(w.catch[j])
        if not sign:
            # Noise takes a joint that sticks at the bound off it, time and again.
            if not (w.strained and w.phase == RUNNING and abs(w.smooth_v[j]) < 0.01):
                w.catch[j] *= 1.0 - share_of(dt, 0.02) if abs(w.catch[j]) > 1e-3 else 0.0
            continue
        strained, w.strained_joint = True, j
        leaping |= behind < -_TOO_FAST
        on_trial &= w.growth[j] > 0.0
        sags &= is_light(w, j) and abs(w.rows[0, j] - w.q[j]) < _FARTHEST_SAG
        # A reference that runs away from a joint is no reason to push harder.
        if sign * wanted > 0.02 and sign * w.v[j] < 0.25 * sign * wanted:
            astray, behind = True, min(behind, -sign * w.v[j])
            # But a stream turns so briskly that a heavy joint with a rotor needs the catch.
            if w.source not in (STREAM, CHUNK) and not (is_light(w, j) or w.weighs):
                behind = -2.0 * _CATCH_SPEED
            if not (is_light(w, j) or w.compliant or w.growth[j]):
                urgency = max(urgency, abs(w.rows[0, j] - w.q[j]) / _ERROR_SCALE)
        push = sign * w.catch[j] + _CATCH_GAIN * w.softness**2 * dt * (behind + _CATCH_SPEED)
        most = most_bare_catch if is_light(w, j) else most_catch
        w.catch[j] = sign * clip(push, 0.0, math.inf if w.weighs else most)

    # The reference of a stop or a brake is taken from the arm, which so seems to obey.
    obeying = w.phase == RUNNING and w.source != BRAKE and square > 0.25 * RESTING_SPEED**2
    obeying &= along > 0.5 * square and miss < _WORST_OBEDIENCE * square
    w.obeyed_for = w.obeyed_for + dt if obeying else 0.0
    w.returning_for = w.returning_for + dt if strained and _is_returning(w) else 0.0
    w.leapt_ago = 0.0 if leaping else w.leapt_ago + dt
    caught = w.returning_for > _RETURN_TIME and w.leapt_ago > _TRUST_TIME
    trusted, large, standing = w.obeyed_for > _TRUST_TIME, False, False
    for j in range(w.dof):
        large |= abs(w.felt[TORQUE, j] - w.proven[j]) > 2.5 * w.stiction[j]
        standing |= _stands(w, j)
    # A wall that gives a little, or that holds one joint while the others move, is no weight.
    doubtful = (caught and large) or (trusted and standing)
    weighs = w.weighs or not doubtful
    caught &= weighs or not large
    for j in range(w.dof):
        load = w.felt[TORQUE, j]
        if caught:
            # What a wrist that has not come along pushes against is its friction.
            stuck = is_light(w, j) and abs(w.v[j]) < 0.01 and not (w.weighs or w.phase == RUNNING)
            w.proven[j] = w.proven[j] if stuck else load
        elif not w.yielding:
            w.proven[j] = _let_go(w.proven[j], load, share_of(dt, 0.05))
        w.held[j] = _let_go(w.held[j], w.smooth[TORQUE, j], share_of(dt, _LETTING_GO))
        if trusted and (weighs or not _stands(w, j)):
            most = _PROOF_RATE * w.stiction[j] * (pace + 0.5) * dt
            w.proven[j] += clip(share_of(dt, 0.02) * (load - w.proven[j]), -most, most)
        if not is_in_doubt(w):
            w.long_proven[j] += share_of(dt, _LONG_TIME) * (w.proven[j] - w.long_proven[j])
        if caught or leaping:
            w.catch[j] = 0.0
        elif trusted and not astray:
            w.catch[j] *= 1.0 - share_of(dt, 0.02)
    w.strained = strained
    if caught:
        w.strained_for, w.returning_for, w.failed_catches = 0.0, 0.0, 0
    elif strained and (astray or not trusted):
        # A wrist that sags under a weight is not blocked, even if no catch brings it back.
        if astray or not (sags and looks_like_weight(w, w.smooth[TORQUE], MUCH_LIKE_A_WEIGHT)):
            count = 0.3 if on_trial or w.returning_for else urgency
            w.strained_for += count * max(w.softness, _SLOWEST_COUNT) * dt
    else:
        w.strained_for = max(w.strained_for - dt, 0.0)


@inline
def _daring(w: Record) -> float:
    """How much harder than the first a catch may be."""
    return _SECOND_CATCH if w.failed_catches == 1 else float(1 << w.failed_catches)


@inline
def _sheddable_catch(w: Record) -> float:
    """The rate limit holds all joints back alike, so a wrist's catch lasts as long as the rest."""
    shedding = 0.0
    for j in range(w.dof):
        shedding = max(shedding, abs(w.last_feedback[j] - w.borne[j]) / w.torque_rate[j])
    return float(_BARE_CATCH_LEAP * _daring(w) / (lag(w) + 0.5 * shedding))


@inline
def _stands(w: Record, j: int) -> bool:
    """Whether a joint stays behind its reference, and does not move after it."""
    error = w.rows[0, j] - w.q[j]
    return abs(error) > 0.005 and abs(w.v[j]) < max(0.02, 0.25 * abs(w.rows[1, j]))


@inline
def _is_returning(w: Record) -> bool:
    """Whether the joints that strain move as their torque would have it, the hardest foremost."""
    power, lead, stored, hardest, work = 0.0, 0.0, 1e-300, 0.0, 0.0
    for j in range(w.dof):
        work += w.unproven[j] * w.v[j]
        if not w.taut[j]:
            continue
        push = w.taut[j] * abs(w.unproven[j])
        power += push * w.v[j]
        lead += push * (w.v[j] - w.rows[1, j])
        stored, hardest = stored + abs(w.unproven[j] * w.excess[j]), max(hardest, abs(w.excess[j]))
    # A hand drags the rest of the arm away. In a motion, feedback also works against it to brake.
    if work < 0.0 and not w.weighs and w.source in (STILL, BRAKE):
        return False
    return min(power, lead) * hardest > 0.4 * _CATCH_SPEED * stored


@inline
def _let_go(kept: float, load: float, share: float) -> float:
    """Move a load that was kept towards what is left of it."""
    return kept + share * (part_of(load, kept) - kept)


@inline
def relax(w: Record) -> None:
    for j in range(w.dof):
        w.catch[j] = w.taut[j] = 0.0
    w.strained, w.strained_for, w.eased_for = False, 0.0, 0.0
