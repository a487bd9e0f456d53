"""The delay that is there from the start, found in the first moments in which joints slide.

`loop` finds a delay only once the arm rings, too late for a wrist with the gain of a quick loop.
But while a joint slides one way, its speed is the impulse that it was sent one delay earlier, over
its inertia. So each slide is fitted for every lag, with the inertia and the friction left free,
and the lags are compared by the logarithm of their likelihood.

A hand or a weight can pass for a delay. So this pauses while one acts, and ends for good once it
has shown the loop to be quick.
"""

import math

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.loop import withdraw_first_delay
from robot_mechanics.runtime.kernels.record import (
    FRICTION_TERMS,
    HISTORY,
    LAGS,
    SLIDE_COLUMNS,
    STOPPED,
    Record,
)

# A slide's columns: 1, the time, the way and the time at speed, which friction multiplies; then the
# speed; then the impulse at each lag.
_TIME, _WAY, _AT_SPEED, _SPEED, _IMPULSE = range(1, FRICTION_TERMS + 2)
_SLIDING, _KNEE = 0.01, 0.04  # rad/s or m/s; friction changes most below the knee
_SHORTEST_SLIDE, _LONGEST_SLIDE, _MEMORY = 0.012, 0.12, 1.0  # s
_QUICK, _HARMLESS, _LONGEST_LAG = 0.0061, 0.01, 0.047  # s
_LEAST_NOISE = 1e-3  # rad/s or m/s
_USUAL_DRAG = 2.0  # 1/s; viscous friction over inertia
_USUAL_KNEE, _ROUGHNESS = 0.1, 5e-4  # of `stiction`: how friction changes with speed, and by chance
_MASS_ERROR = 0.1
_SHOWN_BY = 0.2  # s of sliding; what looks like a weight after that is one, and no delay
_EVERY = 4  # cycles between two comparisons
_MOST_SAMPLES = 40.0  # that a slide counts for, each a millisecond: its errors are not independent
# The evidence needed. Chance gives more in a long search, and a late loop would have rung by then.
_FOR_QUICK, _FOR_LATE, _MORE_PER_SECOND, _MOST_FOR_LATE = 12.0, 7.0, 20.0, 30.0


@routine
def time_slides(w: Record, needed: Array) -> None:
    """Take the torque that the motion since the last state needed, by the model."""
    regular = w.dt < 3.5 * w.period and w.usual_step < 1.5 * w.period
    free = w.phase != STOPPED and w.led_for <= 0.0
    for j in range(w.dof):
        free &= w.carried[j] <= _MASS_ERROR * w.mass[j, j]
    unbroken, w.timed_step = w.steps == w.timed_step + 1, w.steps
    slides = False
    for j in range(w.dof):
        for k in range(HISTORY if w.cycles == 0 else 0):
            w.torque_history[k, j] = w.sent[j]
        w.torque_history[w.cycles % HISTORY, j] = w.sent[j]
        sliding = regular and free and abs(w.v[j]) > _SLIDING
        same = unbroken and w.v[j] * w.last_v[j] > 0.0 and w.slide[j, _TIME] < _LONGEST_SLIDE
        if w.slide_samples[j] and not (sliding and same):
            _end_slide(w, j)
        if sliding:
            _extend_slide(w, j, needed[j])
            slides = True
    if slides and w.cycles % _EVERY == 0:
        _choose_lag(w)


@inline
def _noise(w: Record, j: int) -> float:
    return float(max(0.5 * w.v_noise[j], _LEAST_NOISE))


@inline
def _end_slide(w: Record, j: int) -> None:
    w.slide_samples[j] = 0.0
    for k in range(len(LAGS)):
        w.past_misfit[k] += w.misfit[j, k]
        w.misfit[j, k] = 0.0


@inline
def _begin_slide(w: Record, j: int) -> None:
    for c in range(SLIDE_COLUMNS):
        w.slide[j, c] = w.slide_sums[j, 0, c] = w.slide_sums[j, 1, c] = 0.0
        for i in range(FRICTION_TERMS):
            w.slide_fit[j, i, c] = 0.0
    prior, inertia = w.slide_squares[j], w.mass[j, j] + 0.5 * w.usual_rotor[j]
    w.slide[j, 0], prior[0], prior[_TIME] = 1.0, 1e-12, 1e-12
    prior[_WAY] = (_noise(w, j) / _USUAL_DRAG) ** 2
    prior[_AT_SPEED] = (_noise(w, j) * inertia / (_USUAL_KNEE * w.stiction[j])) ** 2


@routine
def _extend_slide(w: Record, j: int, needed: float) -> None:
    if not w.slide_samples[j]:
        _begin_slide(w, j)
    w.slide_samples[j] += 1.0
    slide, v, dt = w.slide[j], w.v[j], w.dt
    slide[_TIME] += dt
    slide[_WAY] += v * dt
    slide[_AT_SPEED] += v / math.sqrt(v * v + _KNEE * _KNEE) * dt
    slide[_SPEED] = v
    taken = needed * dt - w.mass[j, j] * (v - w.last_v[j])  # by all but the joint's own inertia
    for k in range(len(LAGS)):
        sent = w.torque_history[(w.cycles + HISTORY - LAGS[k]) % HISTORY, j]
        slide[_IMPULSE + k] += sent * dt - taken
    for c in range(SLIDE_COLUMNS):
        w.slide_row[c] = slide[c]
    # Givens rotations without roots (Gentleman, 1973) take out what friction can explain.
    weight = 1.0
    for i in range(FRICTION_TERMS):
        x, before = w.slide_row[i], w.slide_squares[j, i]
        w.slide_squares[j, i] = square = before + weight * x * x
        gain, weight = weight * x / square, weight * before / square
        for c in range(SLIDE_COLUMNS):
            left = w.slide_row[c] - x * w.slide_fit[j, i, c]
            w.slide_row[c] = left
            w.slide_fit[j, i, c] += gain * left
    speed = w.slide_row[_SPEED]
    for c in range(SLIDE_COLUMNS):
        left = w.slide_row[c]
        w.slide_sums[j, 0, c] += weight * left * left
        w.slide_sums[j, 1, c] += weight * left * speed


@inline
def _judge_slide(w: Record, j: int) -> None:
    """Fill the joint's `misfit`: for each lag, how much less likely it is than the best."""
    sums, time, misfit = w.slide_sums[j], w.slide[j, _TIME], w.misfit[j]
    nimblest, least, response = 1.0 / ((1.0 - _MASS_ERROR) * w.mass[j, j]), math.inf, 0.0
    for k in range(len(LAGS)):
        square, product = sums[0, _IMPULSE + k], sums[1, _IMPULSE + k]
        gain = clip(product / (square + 1e-30), 0.0, nimblest)
        misfit[k] = max(sums[0, _SPEED] - gain * (2.0 * product - gain * square), 0.0)
        if misfit[k] < least:
            least, response = misfit[k], gain
    rough = response * _ROUGHNESS * w.stiction[j] * time
    floor = w.slide_samples[j] * (_noise(w, j) ** 2 + rough * rough)
    weight = 0.5 * min(1e3 * time, _MOST_SAMPLES)
    for k in range(len(LAGS)):
        misfit[k] = weight * math.log((misfit[k] + floor) / (least + floor))


@routine
def _choose_lag(w: Record) -> None:
    total, kept = w.slide_row, 1.0 - share_of(_EVERY * w.dt, _MEMORY)
    w.slid_for += _EVERY * w.dt
    for k in range(len(LAGS)):
        w.past_misfit[k] = total[k] = kept * w.past_misfit[k] + 1e-100
    for j in range(w.dof):
        if w.slide_samples[j] and w.slide[j, _TIME] > _SHORTEST_SLIDE:
            _judge_slide(w, j)
            for k in range(len(LAGS)):
                total[k] += w.misfit[j, k]
    quick, slow, slow_lag = math.inf, math.inf, 0.0
    for k in range(len(LAGS)):
        lag = LAGS[k] * w.usual_step
        if lag < _QUICK:
            quick = min(quick, total[k])
        elif _HARMLESS < lag < _LONGEST_LAG and total[k] < slow:
            slow, slow_lag = total[k], lag
    loaded = False
    for j in range(w.dof if w.slid_for > _SHOWN_BY else 0):
        loaded |= w.carried[j] > 0.0
    needed = min(_FOR_LATE + _MORE_PER_SECOND * w.slid_for, _MOST_FOR_LATE)
    # Motion that no lag explains is fitted best by the longest, which hides the most.
    if quick - slow > needed and slow < total[len(LAGS) - 1] and not loaded:
        w.first_delay = slow_lag
    elif slow - quick > _FOR_QUICK:
        w.shown_quick = True
        withdraw_first_delay(w)
