"""Jolts: changes of speed that neither the reference nor the encoders' noise accounts for.

Jolts that alternate quickly are a joint that rings. If they also grow the loop is turning unstable,
and their period tells its delay sooner than any other sign.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.inertia import weaken
from robot_mechanics.runtime.kernels.loop import assume_delay
from robot_mechanics.runtime.kernels.record import Record

CALM_TIME = 0.004  # s; a jolt is the speed beyond its mean over this time
LONGEST_SWING = 0.08  # s
_SMALLEST_JOLT, _VIOLENT_JOLT = 0.02, 0.1  # rad/s or m/s
_GROWTH, _STEEP_GROWTH = 1.2, 1.5  # from one swing to the next
_DELAY_PER_SWING = 0.42  # at the edge of stability, for a critically damped loop
_FIRST_CYCLES = 32  # in which loud noise is believed at once
_LOUD = 0.025  # rad/s or m/s


@routine
def notice_jolts(w: Record) -> None:
    """Set each joint's `jolt`, 0 if there is none, and count in `swings` those that alternate."""
    share = share_of(w.dt, CALM_TIME)
    for j in range(w.dof):
        change, lagging = w.v[j] - w.last_v[j], w.rows[1, j] - w.v[j]
        w.calm_v[j] += share * (w.v[j] - w.calm_v[j])
        w.calm_lag[j] += share * (lagging - w.calm_lag[j])
        roughness = abs(change - w.last_change[j])
        # The estimate creeps up, so that an impact is no noise. For loud noise that takes too long.
        if w.cycles > _FIRST_CYCLES or not _LOUD < roughness < _VIOLENT_JOLT:
            roughness = min(roughness, 2.0 * w.v_noise[j] + 1e-3)
        w.v_noise[j] += (roughness - w.v_noise[j]) / min(w.cycles + 1, 500)
        w.last_change[j] = change
        jolt = w.v[j] - w.calm_v[j]
        size = min(abs(jolt), abs(lagging - w.calm_lag[j])) - 2.5 * w.v_noise[j]
        w.jolt[j] = size if size > _SMALLEST_JOLT else 0.0
        w.swing_time[j] += w.dt
        if w.jolt[j] and (jolt * w.swing[j] <= 0.0 or w.swing_time[j] > LONGEST_SWING):
            _begin_swing(w, j)
        if w.jolt[j] > abs(w.swing[j]):
            # Stiffness on trial is cheap to regain, so it does not wait for a third swing.
            if w.swings[j] > 1.0 and abs(w.swing[j]) <= _STEEP_GROWTH * w.last_swing[j] < size:
                weaken(w, j, w.rotor[j] / 4.0)
            w.swing[j] = math.copysign(size, jolt)
        if w.growing[j] and abs(w.swing[j]) > max(_GROWTH * w.last_swing[j], 2 * _SMALLEST_JOLT):
            if w.rotor[j] < w.mass[j, j]:  # or else the rotor on trial is to blame
                assume_delay(w, _DELAY_PER_SWING * w.last_swing_time[j])
            w.growing[j] = False
            weaken(w, j, w.rotor[j] / 4.0)


@inline
def _begin_swing(w: Record, j: int) -> None:
    soon = w.swing_time[j] <= LONGEST_SWING
    regular = 0.6 < w.swing_time[j] / max(w.last_swing_time[j], 1e-9) < 1.6
    w.growing[j] = (
        soon and regular and w.swings[j] > 1.0 and abs(w.swing[j]) > _GROWTH * w.last_swing[j]
    )
    # Friction hides the growth of a violent swing from one side to the other.
    violent = min(abs(w.swing[j]), w.last_swing[j]) > _VIOLENT_JOLT
    if soon and regular and violent and w.swings[j] > 2.0 and w.rotor[j] < w.mass[j, j]:
        assume_delay(w, _DELAY_PER_SWING * w.swing_time[j])
    w.swings[j] = w.swings[j] + 1.0 if soon else 1.0
    w.last_swing[j], w.last_swing_time[j] = abs(w.swing[j]), w.swing_time[j]
    w.swing[j] = w.swing_time[j] = 0.0
