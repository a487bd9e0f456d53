"""Whether a state can be true. Only one that can is ever fed back.

A doubt is noted with its cause; the supervisor decides what follows from it.
"""

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels.completion import (
    ABSURD,
    estimated_velocity,
    nearest_turn,
    share_of,
)
from robot_mechanics.runtime.kernels.mechanics import is_light
from robot_mechanics.runtime.kernels.record import WATCHING, Record

# Positions and speeds are in rad or m, times in s.
_COARSEST_QUANTUM = 2e-3  # assumed of an encoder until it has shown a finer step
_FIRST_NOISE = 5e-3  # likewise
_SMALLEST_LEAP = 0.01
_FIRST_REACH = 0.3  # between two states, before their times are known
_STAMP_JITTER = 0.005
_HARDEST_ACCELERATION = 100.0
_HARDEST_STOP = 40.0  # a joint that reads as still any sooner has a frozen encoder
_STEADY = 0.3  # of a velocity, by which it may differ from the one before
_NEAR_PREDICTION = 0.05
_SIGNS_OF_LIFE = 5.0  # changes that a position must show after a leap before it counts again
_CLAIMED_MOTION = 0.02  # a reported speed above this is no noise
_NOISE_PEAK = 3.0  # times `v_noise`, if that is more
_CREEP = 1.5e-3  # a speed below this may be an offset, or a last digit
_FLICKER, _SAME_IN_A_ROW = 1.5e-4, 10
_CALM = 6  # changes in a row without a flicker: a joint that settles, as noise hardly ever does
_JITTER, _JITTER_SAMPLES = 0.2, 30  # the share of samples in which a noisy position turns round
_HUM = 0.05  # the share of samples in which a noisy velocity turns round while its position stands
_AT_REST_BY = 0.7  # after this a braked joint may well stand still, if the others are alive
_SLIP_TIME = 0.02
_LARGEST_SLIP = 0.15  # between the reported speed and the positions', besides a quarter of both
_LARGEST_TWIST = 0.2  # between a motor and its link
_MOTOR_PLAY = 5e-3  # that a link may move while its motor reads as still


@routine
def accept_first(w: Record) -> bool:
    if not _finite(w):
        return False
    zeros, leaps = True, not w.sampled
    for j in range(w.dof):
        zeros &= w.given_q[j] == 0.0
        leaps |= abs(w.given_q[j] - w.raw_q[j]) > _FIRST_REACH
        w.raw_q[j] = w.given_q[j]
    w.sampled = True
    # A driver that has no data yet sends zeros. If the guard has the arm, it can keep it till then.
    if w.taken_over and not w.unguarded and (zeros or leaps):
        return False
    for j in range(w.dof):
        w.q[j] = w.last_q[j] = w.given_q[j]
        w.v[j] = w.given_v[j] if abs(w.given_v[j]) < 2.0 * w.top_speed[j] else 0.0
        w.last_v[j] = w.raw_v[j] = w.estimated_v[j] = w.smooth_v[j] = w.v[j]
        w.quantum[j] = _COARSEST_QUANTUM
    w.doubt = causes.NONE
    return True


@routine
def accept(w: Record, step: float) -> bool:
    """Make the given state the cycle's, if it is plausible. It came ``step`` after the last."""
    if not _finite(w):
        return False
    halts, w.all_still = _halts_unseen(w, step), True
    for j in range(w.dof):
        if w.wraps[j]:
            w.given_q[j] = nearest_turn(w.given_q[j], w.raw_q[j])
        w.all_still &= w.given_q[j] == w.raw_q[j]
    _notice_halt(w, step)
    unmoved = w.doubt == causes.UNMOVED and w.given_q[w.doubt_joint] == w.raw_q[w.doubt_joint]
    unmoved &= w.all_still or not (w.all_were_still or w.doubted_for > _AT_REST_BY)
    trusted = not unmoved
    if not w.all_still:
        w.were_moving = 0
        for j in range(w.dof):
            w.were_moving += abs(w.given_q[j] - w.raw_q[j]) > 0.0 and abs(w.v[j]) > _CLAIMED_MOTION
    w.doubt = causes.UNMOVED if unmoved else causes.NONE
    w.samples += 1
    for j in range(w.dof):
        plausible = _judge_position(w, j, step)
        w.seen[j], trusted = (
            plausible and not (w.still_for[j] or w.settling[j]),
            trusted and plausible,
        )
    for j in range(w.dof if halts else 0):
        w.speed_at_stop[j], w.seen[j] = abs(w.v[j]), False
        trusted = note_doubt(w, causes.FROZEN, j, w.raw_q[j], 0.0)
    for j in range(w.dof):
        # An arm that is braked by the model still gets feedback in the joints that are alive.
        if trusted or (w.blind and w.seen[j]):
            w.last_v[j] = w.v[j]
            w.q[j], w.v[j] = w.raw_q[j], _velocity(w, j, step)
            w.smooth_v[j] += share_of(step, _SLIP_TIME) * (w.v[j] - w.smooth_v[j])
    return trusted


@routine
def vouch(w: Record) -> bool:
    """Believe positions that stand still, on the user's word. Zeros after a leap are never true."""
    if w.doubt not in (causes.UNMOVED, causes.JUMPED, causes.FROZEN):
        return False
    if w.called_at - w.sampled_at > 5.0 * w.usual_step:
        return False
    for j in range(w.dof):
        if (w.leapt[j] and w.raw_q[j] == 0.0) or _CLAIMED_MOTION < abs(w.raw_v[j]) < ABSURD:
            return False
    for j in range(w.dof):
        w.q[j], w.v[j], w.leapt[j] = w.raw_q[j], 0.0, 0.0
        w.unseen_q[j] = w.unseen_v[j] = w.speed_at_stop[j] = w.smooth_v[j] = w.owed[j] = 0.0
    w.doubt, w.blind, w.silence, w.seen_at = causes.NONE, False, 0.0, w.sampled_at
    return True


@routine
def judge_motors(w: Record, patience: float) -> None:
    """Set `motors_good`: the motor-side encoders are fresh, and move with their links."""
    fresh = w.motors_given
    for j in range(w.dof if fresh else 0):
        if w.wraps[j]:
            w.motor_q[j] = nearest_turn(w.motor_q[j], w.q[j])
        moved = w.motor_q[j] - w.last_motor_q[j]
        if moved != 0.0:
            w.link_at_motor_change[j] = w.q[j]
        if not abs(w.motor_v[j]) < ABSURD:
            known = w.motors_good and abs(moved) < ABSURD
            since = w.motor_silence + w.dt
            w.motor_v[j] = estimated_velocity(w.last_motor_v[j], moved, since) if known else w.v[j]
        fresh &= abs(w.motor_q[j] - w.q[j]) < _LARGEST_TWIST
        fresh &= abs(w.q[j] - w.link_at_motor_change[j]) < _MOTOR_PLAY
    for j in range(w.dof if fresh else 0):
        w.last_motor_q[j], w.last_motor_v[j] = w.motor_q[j], w.motor_v[j]
        if not w.motors_good:
            take_twist(w, j)
    w.motor_silence = 0.0 if fresh else w.motor_silence + w.dt
    w.has_motors |= fresh
    w.motors_good = w.has_motors and w.motor_silence <= patience


@inline
def take_twist(w: Record, j: int) -> None:
    """A stop holds a motor this far from the reference. One that is stale would pull for ever."""
    w.twist[j] = w.last_motor_q[j] - w.q[j]


@inline
def note_doubt(w: Record, cause: int, joint: int, value: float, before: float) -> bool:
    if w.doubt == causes.NONE:
        w.doubt, w.doubt_joint, w.doubt_value, w.doubt_before = cause, joint, value, before
    return False


@inline
def _finite(w: Record) -> bool:
    for j in range(w.dof):
        if not abs(w.given_q[j]) < ABSURD:
            w.doubt = causes.NONE
            return note_doubt(w, causes.NOT_FINITE, j, w.given_q[j], 0.0)
    return True


@inline
def _halts_unseen(w: Record, step: float) -> bool:
    """Whether every velocity has become zero while states were missed, against the reference.

    The driver may have frozen since the last state. Only the next position can tell.
    """
    halts, moving = step > 3.0 * w.period and not w.blind, 0
    for j in range(w.dof):
        halts &= w.given_v[j] == 0.0
        moving += min(abs(w.raw_v[j]), abs(w.rows[1, j])) > 2.0 * _CLAIMED_MOTION
    return bool(halts and moving > 1)


@inline
def _notice_halt(w: Record, step: float) -> None:
    """Set `halted` while the arm stands, if it lost its speed faster than friction can take it."""
    zeros, excess = True, 0.0
    for j in range(w.dof):
        zeros &= w.given_v[j] == 0.0
        # A velocity that is a difference of counts drops to zero all the time.
        if abs(w.raw_change[j]) < _STEADY * abs(w.raw_v[j]):
            momentum = (w.mass[j, j] + w.rotor_estimate[j]) * w.raw_v[j]
            excess += (momentum / (w.stiction[j] * step)) ** 2
    w.halted = zeros and (excess > 1.0 or (w.halted and w.all_still))


@inline
def _judge_position(w: Record, j: int, step: float) -> bool:
    q, v = w.given_q[j], w.given_v[j]
    moved, repeated = q - w.raw_q[j], v == w.raw_v[j]
    w.still_for[j] = 0.0 if moved else w.still_for[j] + step
    if abs(v) < _CLAIMED_MOTION and not (repeated and v):
        flickers = (v - w.raw_v[j]) * w.raw_change[j] < -(_FLICKER**2)
        w.restless[j] += (flickers - w.restless[j]) / 100.0
        w.calm[j] = 0.0 if flickers else w.calm[j] + 1.0
        w.hum[j] += ((flickers and w.still_for[j] > 1.5 * step) - w.hum[j]) / 100.0
    if not repeated:
        w.hummed[j] = w.hum[j] > _HUM and w.calm[j] < _CALM and w.jitter[j] > _JITTER
    if abs(w.smooth_v[j]) < _CREEP and not w.all_still:
        w.jitter[j] += ((moved * w.last_move[j] < 0.0) - w.jitter[j]) / _JITTER_SAMPLES
    w.raw_change[j], w.last_move[j] = v - w.raw_v[j], moved if moved else w.last_move[j]
    w.raw_q[j], w.raw_v[j] = q, v
    if moved == 0.0 and not w.leapt[j] and _is_frozen(w, j, step, repeated):
        w.frozen_for[j] += step
        return note_doubt(w, causes.FROZEN, j, q, 0.0)
    step, w.frozen_for[j] = step + w.frozen_for[j], 0.0
    speed = min(max(abs(w.v[j]), abs(v) if abs(v) < ABSURD else 0.0), 3.0 * w.top_speed[j])
    reach = min(speed + _HARDEST_ACCELERATION * step, 3.0 * w.top_speed[j]) * (step + _STAMP_JITTER)
    # A joint that is braked by the model ends between where it was last seen and the prediction.
    last = w.last_q[j] if w.blind and q != 0.0 else w.q[j]
    off = abs(q - clip(q, min(w.q[j], last), max(w.q[j], last)))
    # After a silence any position is in reach, so one far from the prediction must prove itself.
    suspect = w.blind or (q == 0.0 and abs(moved) > _NEAR_PREDICTION)
    resumed = suspect and moved != 0.0 and step > 3.0 * w.usual_step
    if resumed or abs(moved) > _SMALLEST_LEAP + 8.0 * _noise(w, j) + reach:
        expected = _NEAR_PREDICTION if w.blind or resumed else _SMALLEST_LEAP + speed * w.silence
        w.leapt[j] = _SIGNS_OF_LIFE if off > expected else 0.0
        w.estimated_v[j], w.slip[j], w.settling[j] = w.v[j], 0.0, _SLIP_TIME
    else:
        _learn_encoder(w, j, moved, step, v)
        w.leapt[j] = max(w.leapt[j] - (moved != 0.0), 0.0)
    if moved != 0.0:
        w.jittered[j] = w.jitter[j] > _JITTER
        speed = min(abs(w.v[j]), abs(w.smooth_v[j]), 2.0 * abs(moved) / step)
        w.owed[j], w.speed_at_stop[j] = 0.0, speed * (step < 3.0 * w.usual_step and not w.blind)
    return not w.leapt[j] or note_doubt(w, causes.JUMPED, j, q, w.q[j])


@inline
def _is_frozen(w: Record, j: int, step: float, repeated: bool) -> bool:
    """Whether a position that has not changed should have, by its own or its last velocity."""
    resolution, v = 1.5 * w.quantum[j] + 3.0 * _noise(w, j) + 2e-5, abs(w.raw_v[j])
    no_noise = max(_CLAIMED_MOTION, _NOISE_PEAK * w.v_noise[j])
    claimed = v if v < ABSURD and (v > no_noise or repeated) else 0.0
    # A velocity that has flickered at rest until now does not keep one value.
    if repeated and v > _FLICKER and w.restless[j] > 0.45 and w.calm[j] < _CALM:
        claimed = max(claimed, resolution / (_SAME_IN_A_ROW * step), 2.0 * _CREEP)
    # An encoder that leaves the edge of a count reads zero at once. But it is no such encoder if
    # the velocity had a noise of its own, which has ceased together with that of the position.
    if (repeated and w.hummed[j]) or (w.all_still and _all_jitter(w)):
        claimed = max(claimed, resolution / (_JITTER_SAMPLES * step), 2.0 * _CREEP)
    if w.frozen_for[j] > _AT_REST_BY and not w.all_still:
        w.speed_at_stop[j] = 0.0
    abrupt = w.halted or w.speed_at_stop[j] ** 2 > 2.0 * _HARDEST_STOP * (resolution + 1e-4)
    asked = min(w.speed_at_stop[j], ABSURD if w.phase == WATCHING else 2.0 * abs(w.rows[1, j]))
    # A light joint on its own may stick that suddenly.
    if abrupt or (w.all_still and w.were_moving > is_light(w, j) and asked > 2.0 * _CLAIMED_MOTION):
        claimed = max(claimed, w.speed_at_stop[j])
    w.owed[j] = w.owed[j] + claimed * step if claimed > _CREEP else 0.0
    return w.owed[j] > resolution


@inline
def _all_jitter(w: Record) -> bool:
    """Whether every position has gone to and fro at rest, so that they cannot all stand still."""
    jitters = w.dof > 2
    for j in range(w.dof):
        jitters &= w.jitter[j] > _JITTER
    return jitters


@inline
def _noise(w: Record, j: int) -> float:
    return w.q_noise[j] if w.samples > 16 else _FIRST_NOISE


@inline
def _learn_encoder(w: Record, j: int, moved: float, step: float, reported: float) -> None:
    surprise = abs(moved - w.estimated_v[j] * step)
    w.q_noise[j] += (min(surprise, 4.0 * _noise(w, j) + 1e-6) - w.q_noise[j]) / min(w.samples, 200)
    if moved != 0.0:
        w.quantum[j] = min(w.quantum[j], abs(moved))
    w.estimated_v[j] = estimated_velocity(w.estimated_v[j], moved, step)
    w.settling[j] = max(w.settling[j] - step, 0.0)
    if abs(reported) < ABSURD:
        most = 1.0 + max(abs(reported), abs(w.smooth_v[j]))
        slip = clip(moved / step - reported, -most, most)
        w.slip[j] += share_of(min(step, _SLIP_TIME / 4), _SLIP_TIME) * (slip - w.slip[j])


@inline
def _velocity(w: Record, j: int, step: float) -> float:
    """The reported velocity, unless there is none or the positions contradict it."""
    reported, estimate = w.raw_v[j], w.estimated_v[j]
    if not abs(reported) < ABSURD:
        return estimate
    speed = max(abs(estimate), abs(w.smooth_v[j]))
    graininess = (2.0 * w.quantum[j] + 4.0 * _noise(w, j)) / _SLIP_TIME
    spike = abs(reported) > max(abs(w.v[j]), 3.0 * speed) + w.top_speed[j]
    if (spike and not w.settling[j]) or abs(w.slip[j]) > _LARGEST_SLIP + 0.25 * speed + graininess:
        w.distrust[j] = 1.0
        note_doubt(w, causes.WRONG_VELOCITY, j, reported, estimate)
    # The positions have not shown such a change yet.
    sudden = abs(reported - w.v[j]) > max(2.0 * abs(estimate - w.v[j]), _HARDEST_STOP * step)
    doubtful = sudden and abs(reported) < 0.1 * abs(w.v[j]) and w.seen[j]
    return estimate if w.distrust[j] or doubtful else reported
