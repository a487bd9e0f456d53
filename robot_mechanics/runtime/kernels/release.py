"""The delay that shows when an arm is let go.

An arm may press on something for ever, and meanwhile a queue can grow without a sign. Once let go,
it gains speed against its feedback for as long as the loop is late.
"""

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.load import BARE_FRICTION, SPEEDING, may_be_geared
from robot_mechanics.runtime.kernels.loop import (
    FASTEST_ARREARS,
    LONGEST_DELAY,
    TELLING_SPEED,
    assume_delay,
)
from robot_mechanics.runtime.kernels.mechanics import is_light
from robot_mechanics.runtime.kernels.record import RUNNING, Record

_LEAP = 0.18  # rad/s or m/s
_LAG_PER_OVERRUN = 1.2  # a leap is seen only some time after it begins
_PRESS_MEMORY = 0.2  # s
_EXPLAINED = 0.5  # of the torque that the leap takes


@routine
def heed_release(w: Record) -> None:
    springy = w.compliant and w.phase == RUNNING
    friction = 1.0 if springy or may_be_geared(w) else BARE_FRICTION
    stands, presses, leaps, onward, gaining, driving = True, False, False, 0.0, 0.0, 0.0
    for j in range(w.dof):
        feedback = w.sent[j] - w.nominal[j] - w.borne[j]
        stands &= abs(w.smooth_v[j]) < TELLING_SPEED
        presses |= abs(feedback) > (1.0 if is_light(w, j) else friction) * w.stiction[j]
        leaps |= abs(w.v[j]) > abs(w.rows[1, j]) + _LEAP
        onward, driving = onward + w.last_press[j] * w.v[j], driving + feedback * w.v[j]
        gaining += w.last_press[j] * (w.v[j] - w.last_v[j])
    hidden = stands and presses
    rate = FASTEST_ARREARS if hidden else -FASTEST_ARREARS
    w.unseen_delay = clip(w.unseen_delay + rate * w.dt, 0.0, LONGEST_DELAY)
    for j in range(w.dof if hidden else 0):
        w.last_press[j] += share_of(w.dt, _PRESS_MEMORY) * (w.unproven[j] - w.last_press[j])
    overruns = leaps and min(onward, gaining) > 0.0 > driving and (springy or _press_explains(w))
    w.overrun = w.overrun + w.dt if overruns else 0.0
    assume_delay(w, min(_LAG_PER_OVERRUN * w.overrun, w.unseen_delay))


@inline
def _press_explains(w: Record) -> bool:
    """Or else a weight may have come, which softer gains would drop."""
    a, given, taken = w.felt[SPEEDING], 0.0, 0.0
    for j in range(w.dof):
        given += w.last_press[j] * a[j]
        for i in range(w.dof):
            taken += a[j] * w.mass[j, i] * a[i]
    return given > _EXPLAINED * taken and not w.weighs
