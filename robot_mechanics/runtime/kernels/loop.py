"""The loop's own rate and delay, and how far the feedback must soften for them.

The delay is the lag at which the torque that was sent best matches the torque that the measured
motion needed. That takes no clock, so it includes the driver, the network and the drives' filters.
"""

import math

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.record import HISTORY, LAGS, RUNNING, STEP_BLOCK, Record

FIRST_PERIOD = 1e-3  # s; assumed of a driver until its states have come regularly
SOFTEST = 0.4  # of the gains; a loop that needs less is too slow to follow anything
HANDING_OVER = 20  # first cycles, in which a guard may not yet have heard us
MISSED_PERIODS = 5.0  # without a state, after which the last command no longer fits
_SHORTEST_PERIOD = 1e-4
# Steps of less than this share of the period make up for a delay within this many times its length.
_HURRIED, _CATCH_UP = 0.75, 3.0
_DAMPING_TIMES_LAG = 0.6  # the most; a critically damped loop is unstable from 1.3
LONGEST_DELAY = 0.07  # s
_LONGEST_SWING = 0.2  # s
# A heave is feedback of as much as the rate limit gives in this time (s), half of it still unsent.
_HEAVE, _SOFTER_AFTER_HEAVES = 0.02, 0.6
_FIRMING = 0.2  # 1/s; gains that followed every jitter would shake a loaded arm
_FAST_FILTER, _SLOW_FILTER, _MEMORY = 0.0125, 0.05, 0.2  # s
_TELLING_ACCELERATION = 0.25  # rad/s^2 in the filters' band; less may be noise
_LEAST_GAIN = 0.25  # of the torque that was sent; rotors that the model lacks take the rest
_FULL_GAIN = 0.75
_FIRST_PROBATION = 1.0  # s
_GOOD_MATCH = 0.85  # squared correlation
TELLING_SPEED = 0.05  # rad/s or m/s
# Shares of the time: by which sound positions and velocities disagree, and a queue can grow.
_CLOCK_ERROR, FASTEST_ARREARS = 0.025, 0.15
_ABOVE_NOISE = 16.0  # of its square; noise is speed too that the positions do not show
_USUAL_ARREARS = 0.005  # s, by which stamps jitter and a driver's filter delays velocities


@inline
def patience(w: Record) -> float:
    """How long the last command may stand in for a missing state."""
    return max(MISSED_PERIODS * w.period, 4.0 * w.usual_step)


@inline
def lag(w: Record) -> float:
    """The mean age of the state behind the torque that acts."""
    return max(w.usual_step - 0.5 * w.period, 0.5 * w.usual_step) + w.delay


@inline
def answered_share(w: Record) -> float:
    return min(w.period / w.usual_step, 1.0)


@routine
def time_step(w: Record, dt: float) -> None:
    """Take the time between two answered states."""
    w.steps += 1
    _learn_period(w, w.spacing if w.spacing > 0.0 else dt)
    w.catch_up = max(w.catch_up - dt, _CATCH_UP * (dt - w.usual_step), 0.0)
    # One long silence is no slow loop.
    step = dt if w.steps == 1 else min(dt, 8.0 * w.usual_step + 0.01)
    w.usual_step += (min(step, 0.25) - w.usual_step) / min(w.steps, 32)
    _take_longest_delay(w)
    w.softness = min(_DAMPING_TIMES_LAG / (_damping(w) * lag(w)), w.softness + _FIRMING * dt, 1.0)
    too_slow = (lag(w) - w.delay) * min(w.law_damping, 60.0) * SOFTEST > _DAMPING_TIMES_LAG
    w.slow_for = w.slow_for + min(dt, 0.1) if too_slow else 0.0


@inline
def _damping(w: Record) -> float:
    return w.law_damping if w.phase == RUNNING else w.stop_damping


@inline
def _learn_period(w: Record, step: float) -> None:
    """The driver's own period, for the rate limit. States that we miss must never lengthen it."""
    if w.catch_up > 0.0 and step < _HURRIED * w.period:
        return  # A loop that was held up runs the cycles that it has missed at once.
    recent, count = w.recent_steps, w.recent_count
    at, w.recent_count = count, (count + 1) % STEP_BLOCK
    while at > 0 and recent[at - 1] > step:
        recent[at], at = recent[at - 1], at - 1
    recent[at] = step
    if w.driver_period > 0.0:
        w.period = w.driver_period
    elif count == STEP_BLOCK - 1:
        short, middle, long = recent[2], recent[STEP_BLOCK // 2 - 1], recent[STEP_BLOCK - 5]
        regular = long < 1.25 * short
        if regular and (not w.period_known or middle < 1.5 * w.period):
            w.period, w.period_known = middle, True
        w.period = max(min(w.period, middle), _SHORTEST_PERIOD)


@routine
def time_response(w: Record, needed: Array) -> None:
    """Take the torque that the motion since the last state needed, by the model."""
    fast, slow = share_of(w.dt, _FAST_FILTER), share_of(w.dt, _SLOW_FILTER)
    kept, heaviest, power = 1.0 - share_of(w.dt, _MEMORY), 0.0, 0.0
    for j in range(w.dof):
        w.sent_history[w.cycles % HISTORY, j] = _band(
            w.sent_filter, j, w.sent[j], fast, slow, w.cycles
        )
        w.scratch[j] = _band(w.needed_filter, j, needed[j], fast, slow, w.cycles)
        heaviest, power = max(heaviest, w.mass[j, j]), power + w.scratch[j] ** 2
    w.needed_power = kept * w.needed_power + (1.0 - kept) * power
    telling = (_TELLING_ACCELERATION * heaviest) ** 2
    _count_reversals(w, power, telling)
    for k in range(len(LAGS)):
        sent, product, square = w.sent_history[(w.cycles + HISTORY - LAGS[k]) % HISTORY], 0.0, 0.0
        for j in range(w.dof):
            product += sent[j] * w.scratch[j]
            square += sent[j] * sent[j]
        w.lag_sums[0, k] = kept * w.lag_sums[0, k] + (1.0 - kept) * product
        w.lag_sums[1, k] = kept * w.lag_sums[1, k] + (1.0 - kept) * square + 1e-100
    w.cycles += 1
    _doubt_delay(w)
    if w.cycles % 4 or w.needed_power < telling:
        return
    best = w.lag_index
    for k in range(len(LAGS)):
        if _match(w, k) > _match(w, best):
            best = k
    # Friction makes an arm late too, and a hand that moves it can match, but neither in size.
    gain, match = w.lag_sums[0, best] / w.lag_sums[1, best], _match(w, best)
    better = match > _GOOD_MATCH and 1.0 - match < 0.49 - 0.5 * _match(w, w.lag_index)
    # A weight that is taken up gives one swing too.
    certain = w.reversals >= (1 if gain > _FULL_GAIN and not w.weighs else 3)
    delay = LAGS[best] * w.usual_step
    harmless = (delay + 0.5 * w.usual_step) * _damping(w) * w.softness < _DAMPING_TIMES_LAG
    if better and _LEAST_GAIN < gain < 1.2 and (harmless or (certain and delay < LONGEST_DELAY)):
        _set_lag(w, best)


@inline
def _set_lag(w: Record, index: int) -> None:
    if index > w.lag_index and w.on_probation:
        w.probation, w.on_probation = 4.0 * w.probation, False
    w.lag_index, w.matched_delay, w.quiet_for = index, LAGS[index] * w.usual_step, 0.0
    _take_longest_delay(w)


@inline
def _take_longest_delay(w: Record) -> None:
    w.delay = max(w.matched_delay, w.first_delay, w.driver_delay)


@inline
def withdraw_first_delay(w: Record) -> None:
    """The gains return at once: it may have been a weight's doing, which a soft arm would drop."""
    before, w.first_delay = lag(w), 0.0
    _take_longest_delay(w)
    w.softness = min(w.softness * before / lag(w), 1.0)


@inline
def _doubt_delay(w: Record) -> None:
    """A soft arm is a hazard too, so a delay must show itself again, ever more rarely."""
    w.quiet_for += w.dt
    if w.softness < 1.0 and w.lag_index and w.quiet_for > max(w.probation, _FIRST_PROBATION):
        w.probation, w.on_probation = w.quiet_for, True
        _set_lag(w, w.lag_index - 1)


@inline
def _count_reversals(w: Record, power: float, least: float) -> None:
    """Of the needed torque in `scratch`, each soon after the last and nearly as large."""
    along, peak = 0.0, 0.0
    for j in range(w.dof):
        along, peak = along + w.scratch[j] * w.last_peak[j], peak + w.last_peak[j] ** 2
    w.since_reversal += w.dt
    reverses, over = along < -0.7 * peak, w.since_reversal > _LONGEST_SWING
    if reverses or over:
        telling = peak > max(0.25 * w.needed_power, least)
        w.reversals, w.since_reversal = w.reversals + 1 if reverses and telling else 0, 0.0
    if reverses or over or power > peak:
        for j in range(w.dof):
            w.last_peak[j] = w.scratch[j]


@routine
def heed_arrears(w: Record) -> None:
    """Positions that all advance less than their velocities say come from a queue that grows.

    That shows the delay as it builds up, before the arm rings.
    """
    missing, square, slowing, noise = 0.0, 0.0, 0.0, 0.0
    for j in range(w.dof):
        if w.v[j] == w.raw_v[j]:
            v = 0.5 * (w.v[j] + w.last_v[j])
            missing, square = missing + v * (v * w.dt - w.q[j] + w.last_q[j]), square + v * v
            slowing, noise = slowing - v * w.rows[2, j], noise + w.v_noise[j] ** 2
    missing -= _USUAL_ARREARS * max(slowing, 0.0) * w.dt
    telling = square > max(TELLING_SPEED**2, _ABOVE_NOISE * noise)
    gained = min(missing / square, w.dt) if telling else 0.0
    w.arrears = clip(w.arrears + gained - _CLOCK_ERROR * w.dt, 0.0, LONGEST_DELAY)
    w.lasting_arrears = min(w.arrears, w.lasting_arrears + FASTEST_ARREARS * w.dt)
    if w.lasting_arrears > _USUAL_ARREARS:
        assume_delay(w, w.lasting_arrears + _USUAL_ARREARS)


@routine
def heed_backlog(w: Record) -> None:
    """Feedback that outruns the rate limit one way and then the other is late, and swings up."""
    # While the arm pressed, a queue may have grown unseen.
    swings, heave = False, 0.5 * _HEAVE if w.yielding else _HEAVE
    for j in range(w.dof):
        feedback, least = w.wanted[j] - w.nominal[j] - w.borne[j], heave * w.torque_rate[j]
        sign = math.copysign(1.0, feedback)
        w.heave_age[j] += w.dt
        if abs(feedback) > least and sign * (w.wanted[j] - w.sent[j]) > 0.5 * least:
            swings |= sign == -w.last_heave[j] and w.heave_age[j] < _LONGEST_SWING
            w.last_heave[j], w.heave_age[j] = sign, 0.0
    if swings:
        w.softness = max(_SOFTER_AFTER_HEAVES * w.softness, min(w.softness, SOFTEST))
        for j in range(w.dof):  # the other joints' reversal would be the same swing
            w.last_heave[j] *= w.heave_age[j] == 0.0


@inline
def assume_delay(w: Record, lag_at_least: float) -> None:
    """Raise the delay on other evidence. A better match can lower it again."""
    while w.lag_index < len(LAGS) - 1 and lag(w) < lag_at_least:
        _set_lag(w, w.lag_index + 1)


@inline
def _band(state: Array, j: int, x: float, fast: float, slow: float, cycles: int) -> float:
    if cycles == 0:
        state[0, j] = state[1, j] = state[2, j] = x
    state[0, j] += fast * (x - state[0, j])
    state[1, j] += fast * (state[0, j] - state[1, j])
    state[2, j] += slow * (state[1, j] - state[2, j])
    return state[1, j] - state[2, j]


@inline
def _match(w: Record, k: int) -> float:
    return max(w.lag_sums[0, k], 0.0) ** 2 / (w.lag_sums[1, k] * w.needed_power)
