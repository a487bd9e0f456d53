"""Whether what has dragged a stopped arm away is a weight.

A hand that slows down feels just like a weight that is being caught, and gets as much torque. But a
weight sinks again as soon as that torque is eased, and a firm grip or a brake does not. The test
comes as the motion ends: encoders that have long stood still may have frozen, and hide the sinking.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.load import BARE_FRICTION
from robot_mechanics.runtime.kernels.loop import lag
from robot_mechanics.runtime.kernels.record import STILL, Record

_DRAGGED, _DRAGGED_AGAIN = 0.005, 0.05  # rad or m; the test itself lets a weight sink a little
_SLOW, _SINKING, _RISING = 0.06, 0.025, 0.1  # rad/s or m/s
_EASING_TIME, _WAIT = 0.04, 0.1  # s


@routine
def is_gripped(w: Record) -> bool:
    """Take the test a step further. True once it has found that nothing needs the torque."""
    if w.yielding or w.source != STILL:
        w.eased_for = 0.0
        return False
    sinking, slow, sinks, rises, bears = 0.0, True, False, False, False
    for j in range(w.dof):
        slow &= abs(w.v[j]) < _SLOW
        if not w.eased_for:
            doubted = _doubted(w, j, w.last_feedback[j])
            counts = abs(doubted) > BARE_FRICTION * w.stiction[j]
            w.down[j], w.least_sinking[j] = -math.copysign(counts, doubted), math.inf
        speed = w.down[j] * w.v[j]
        w.least_sinking[j] = clip(speed, 0.0, w.least_sinking[j])
        sinking, bears = max(sinking, speed), bears or w.down[j] != 0.0
        sinks |= speed > w.least_sinking[j] + _SINKING
        rises |= speed < -_RISING
    if not w.eased_for:
        w.dragged += sinking * w.dt * (not slow)
        if slow and is_in_doubt(w):
            w.eased_for, w.dragged = w.dt * bears, w.dragged * bears
        return False
    w.eased_for += w.dt
    over = w.eased_for > _EASING_TIME + _WAIT + 2.0 * lag(w)
    gripped = not sinks and (over or (rises and w.eased_for > 0.5 * _EASING_TIME + lag(w)))
    if sinks or rises or over:
        forget_weighing(w)
        w.sinks = sinks
    return gripped


@inline
def is_in_doubt(w: Record) -> bool:
    return bool(w.dragged >= (_DRAGGED_AGAIN if w.sinks else _DRAGGED))


@inline
def doubt_load(w: Record) -> None:
    w.dragged = _DRAGGED_AGAIN


@inline
def forget_weighing(w: Record) -> None:
    w.eased_for, w.dragged, w.sinks = 0.0, 0.0, False


@inline
def ease(w: Record) -> None:
    share = min(w.eased_for / _EASING_TIME, 1.0)
    for j in range(w.dof if share else 0):
        w.wanted[j] -= share * _doubted(w, j, w.wanted[j] - w.nominal[j])


@inline
def _doubted(w: Record, j: int, feedback: float) -> float:
    return feedback - clip(w.long_proven[j], min(feedback, 0.0), max(feedback, 0.0))
