"""Whether what has dragged an arm from where it should stand is a weight.

A hand that slows down feels just like a weight that is being caught, and gets as much torque. But a
weight sinks again as soon as that torque is eased, and a firm grip or a brake does not. The test
comes as the motion ends: encoders that have long stood still may have frozen, and hide the sinking.
Outside a stop weights are common, so there it waits until the catch has failed.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import part_of
from robot_mechanics.runtime.kernels.load import BARE_FRICTION, TORQUE
from robot_mechanics.runtime.kernels.loop import lag
from robot_mechanics.runtime.kernels.record import RUNNING, STILL, Record

_DRAGGED, _DRAGGED_AGAIN = 0.005, 0.05  # rad or m; the test itself lets a weight sink a little
_SLOW, _SINKING, _RISING = 0.06, 0.025, 0.1  # rad/s or m/s
_CATCHING_TIME, _EASING_TIME, _WAIT = 0.15, 0.04, 0.1  # s


@routine
def is_gripped(w: Record) -> bool:
    """Take the test a step further. True once it has found that nothing needs the torque."""
    may_test = w.source == STILL and not w.yielding
    if w.phase == RUNNING:
        may_test &= not w.compliant and (w.eased_for > 0.0 or (w.strained and w.weighs))
        if not may_test:
            forget_weighing(w)
    if not may_test:
        w.eased_for = 0.0
    elif w.eased_for:
        return _judge_easing(w)
    else:
        _await_rest(w)
    return False


@inline
def is_in_doubt(w: Record) -> bool:
    return bool(w.dragged >= (_DRAGGED_AGAIN if w.sinks else _DRAGGED))


@inline
def doubt_load(w: Record) -> None:
    w.dragged = _DRAGGED_AGAIN


@inline
def forget_weighing(w: Record) -> None:
    w.eased_for, w.dragged, w.stalled_for, w.sinks = 0.0, 0.0, 0.0, False


@inline
def ease(w: Record) -> None:
    share = min(w.eased_for / _EASING_TIME, 1.0)
    for j in range(w.dof if share else 0):
        w.wanted[j] -= share * _doubted(w, j, w.wanted[j] - w.nominal[j])


@inline
def _await_rest(w: Record) -> None:
    """Note in `down` which way each joint would sink, or 0 if it bears next to nothing."""
    sinking, slow, bears = 0.0, True, False
    for j in range(w.dof):
        doubted = _doubted(w, j, w.last_feedback[j])
        # Torque that only turns a joint back from its own momentum is no load.
        felt = math.copysign(1.0, doubted) * w.felt[TORQUE, j]
        counts = min(abs(doubted), felt) > BARE_FRICTION * w.stiction[j]
        w.down[j] = -math.copysign(counts, doubted)
        w.least_sinking[j] = max(w.down[j] * w.v[j], 0.0)
        sinking, bears = max(sinking, w.least_sinking[j]), bears or counts
        slow &= abs(w.v[j]) < _SLOW
    w.dragged += sinking * w.dt * (not slow)
    w.stalled_for = w.stalled_for + w.dt if slow and not w.returning_for else 0.0
    if slow and is_in_doubt(w) and (w.phase != RUNNING or w.stalled_for > _CATCHING_TIME):
        w.eased_for, w.dragged = w.dt * bears, w.dragged * bears


@inline
def _judge_easing(w: Record) -> bool:
    sinks, rises = False, False
    for j in range(w.dof):
        speed = w.down[j] * w.v[j]
        w.least_sinking[j] = clip(speed, 0.0, w.least_sinking[j])
        sinks |= speed > w.least_sinking[j] + _SINKING
        rises |= speed < -_RISING
    w.eased_for += w.dt
    over = w.eased_for > _EASING_TIME + _WAIT + 2.0 * lag(w)
    let_go = rises and w.eased_for > 0.5 * _EASING_TIME + lag(w)
    if sinks or rises or over:
        forget_weighing(w)
        w.sinks = sinks
    return (over or let_go) and not sinks


@inline
def _doubted(w: Record, j: int, feedback: float) -> float:
    return feedback - part_of(feedback, w.long_proven[j])
