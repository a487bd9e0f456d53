"""How much of its limits a stream may use, so that the arm can follow it and be stopped.

The speed may change at any time. Acceleration and jerk fall only as far as the generator can still
stop before its goal with them.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.generator import Limits, State, resting_point
from robot_mechanics.runtime.kernels.load import rotor_evidence
from robot_mechanics.runtime.kernels.record import ACCELERATION, EFFORT, JERK, SPEED, Record

_CRAWL = 0.2  # rad/s or m/s
_GENTLE_ACCELERATION = 4.0  # rad/s^2 or m/s^2
_PERMITTED_SHARE = 0.8  # of a speed limit that falls towards the position limits
# A joint that falls behind is waited for, between these errors (rad or m) beyond its usual sag.
_BEHIND, _FAR_BEHIND, _SAG_TIME = 0.015, 0.05, 1.0
_HELD = 0.1  # s of strain, after which a compliant arm is waited for too
_LONGEST_BACKLOG = 0.008  # s that the rate limit may keep the torque behind
_STRESSING, _CALMING = 40.0, 0.3  # 1/s
_LEAST_VIGOUR = 0.2  # of the jerk
_RATE_EXCESS = 1.35  # times the rate limit, which the worst case meets only briefly


@routine
def heed_arm(w: Record, dt: float) -> None:
    """Torque that stays behind its rate limit makes a loop swing, so that raises the `stress`."""
    backlog = 0.0
    for j in range(w.dof):
        backlog = max(backlog, abs(w.wanted[j] - w.sent[j]) / w.torque_rate[j])
        w.sag[j] += share_of(dt, _SAG_TIME) * (w.rows[0, j] - w.q[j] - w.sag[j])
    rate = _STRESSING if backlog > _LONGEST_BACKLOG else -_CALMING
    needed = (1.0 - _bearable_vigour(w)) / (1.0 - _LEAST_VIGOUR) if w.output == EFFORT else 0.0
    w.stress = clip(max(w.stress + rate * dt, needed), 0.0, 1.0)


@inline
def _bearable_vigour(w: Record) -> float:
    """With which the torque would do in this posture, whichever way each joint goes."""
    vigour = 1.0
    for j in range(w.dof):
        torque, rate = 1e-9, 1e-9
        for i in range(w.dof):
            inertia = abs(w.mass[j, i]) + (i == j) * w.rotor_estimate[j]
            torque += inertia * w.stream_limits[ACCELERATION, i]
            rate += inertia * w.stream_limits[JERK, i]
        spare = max(w.torque_limit[j] - abs(w.bias[j]), 0.0)
        vigour = min(vigour, (spare / torque) ** 2, _RATE_EXCESS * w.torque_rate[j] / rate)
    return vigour


@routine
def prudent_limits(w: Record, j: int) -> Limits:
    """A joint with a rotor that the model lacks is gentle until its motion has shown that."""
    most, vigour = w.stream_limits[ACCELERATION, j], 1.0 - (1.0 - _LEAST_VIGOUR) * w.stress
    known = rotor_evidence(w, j) if w.output == EFFORT else 1.0
    acceleration = min(most * math.sqrt(vigour), _GENTLE_ACCELERATION + known * most)
    return w.limits[SPEED, j], acceleration, vigour * w.stream_limits[JERK, j]


@routine
def adapt_limits(w: Record, j: int, state: State, rest: float, goal: float) -> None:
    """Move `limits` towards the prudent ones. ``rest`` is where they would now stop the joint."""
    speed, acceleration, jerk = prudent_limits(w, j)
    before = w.limits[ACCELERATION, j], w.limits[JERK, j]
    if acceleration == before[0] and jerk == before[1]:
        return
    for kept in (0.0, 0.9, 0.99, 1.0):
        limits = speed, max(acceleration, kept * before[0]), max(jerk, kept * before[1])
        peak = state[1] + state[2] * abs(state[2]) / (2.0 * limits[2])
        stops = min(rest, goal) <= resting_point(state, limits) <= max(rest, goal)
        # A joint that would swing back passes its resting point first.
        if kept == 1.0 or (stops and abs(peak) <= speed and peak * state[1] >= 0.0):
            w.limits[ACCELERATION, j], w.limits[JERK, j] = limits[1], limits[2]
            return


@inline
def prudent_speed(w: Record, j: int, rest: float, goal: float) -> float:
    """From which a fault's gentler brake would stop before a limit, and which the arm keeps up."""
    left = max((w.upper[j] - rest if goal > rest else rest - w.lower[j]) - w.margin, 0.0)
    speed = math.sqrt(left * w.deceleration[j] / 1.5)  # with room for an arm that is faster
    if w.output == EFFORT and not w.compliant:
        behind = math.copysign(1.0, goal - rest) * (w.rows[0, j] - w.q[j] - w.sag[j])
        speed = min(speed, w.limits[SPEED, j] * (_FAR_BEHIND - behind) / (_FAR_BEHIND - _BEHIND))
    elif w.compliant and w.strained_for > _HELD:
        speed = 0.0
    deceleration, offset, beyond = w.approach[0, j], w.approach[1, j], w.approach[2, j]
    permitted = math.sqrt(2.0 * deceleration * (left + w.margin + beyond)) - offset
    return min(max(speed, _CRAWL), _PERMITTED_SHARE * permitted)
