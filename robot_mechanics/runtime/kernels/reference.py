"""Where the arm should be. The `rows` are q and its first four derivatives.

A motion is a `path` or the still `anchor`, plus what is left of the difference with which it was
joined. It runs by a clock of its own. Slowing that clock brakes along the motion itself, so the
arm stays on the path that was checked for collisions and limits. Streams and chunks are pursued.
"""

import math

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.joining import begin_join, difference_at
from robot_mechanics.runtime.kernels.pieces import Five, on_piece, piece_at
from robot_mechanics.runtime.kernels.pursuit import begin_pursuit, pursue
from robot_mechanics.runtime.kernels.record import (
    BRAKE,
    BRAKING,
    CHUNK,
    DAMP,
    HOLDING,
    ORDER,
    PATH,
    RUNNING,
    STILL,
    STREAM,
    Record,
)

SHORTEST_BRAKE = 0.05  # s
SHORTEST_BLEND = 0.1  # s
RESTING_SPEED = 0.05  # rad/s or m/s


@inline
def stopping_point(q: float, v: float, deceleration: float) -> float:
    """Where :func:`brake` ends, given room."""
    return q + v * _braking_time(v, deceleration) / 2


@inline
def room(w: Record, j: int, q: float, v: float) -> float:
    """A joint's distance to the limit that it moves towards."""
    return w.upper[j] - q if v > 0.0 else q - w.lower[j]


@inline
def arm_rests(w: Record) -> bool:
    rests = True
    for j in range(w.dof):
        rests &= abs(w.v[j]) < RESTING_SPEED
    return rests


@inline
def is_finished(w: Record) -> bool:
    return w.source == STILL and w.clock >= w.end


@routine
def sample(w: Record, path: Array, ahead: float, rows: Array) -> None:
    """The rows ``ahead`` seconds from now, as far as they are known."""
    t = w.elapsed + ahead
    if w.source == BRAKE:
        for j in range(w.dof):
            since, duration = t - w.brake_start[j], w.brake_time[j]
            shape = _falling_rate(since, duration) if w.urgent[j] else _fading_rate(since, duration)
            for k in range(ORDER + 1):
                rows[k, j] = w.brake_v[j] * shape[k]
            rows[0, j] += w.anchor[j]
        return
    if w.source in (STREAM, CHUNK):
        pursue(w, path, ahead, rows, False)
        return
    if w.source == DAMP:
        for j in range(w.dof):
            rows[0, j], rows[1, j] = w.rows[0, j] + ahead * w.rows[1, j], w.rows[1, j]
            rows[2, j] = rows[3, j] = rows[4, j] = 0.0
        return
    s, s1, s2, s3, s4 = _clock(w, t)
    _sample_motion(w, path, s, rows)
    if s1 == 1.0 and s2 == 0.0:
        return
    for j in range(w.dof):
        d1, d2, d3, d4 = rows[1, j], rows[2, j], rows[3, j], rows[4, j]
        rows[1, j] = s1 * d1
        rows[2, j] = s2 * d1 + s1**2 * d2
        rows[3, j] = s3 * d1 + 3 * s1 * s2 * d2 + s1**3 * d3
        rows[4, j] = s4 * d1 + (3 * s2**2 + 4 * s1 * s3) * d2 + 6 * s1**2 * s2 * d3 + s1**4 * d4


@routine
def advance(w: Record, path: Array, dt: float) -> None:
    """Move the reference on. A motion that has ended leaves it still."""
    if w.source in (STREAM, CHUNK) and pursue(w, path, dt, w.rows, True):
        hold(w, w.rows[0])
        return
    if w.source in (DAMP, STREAM, CHUNK):
        return
    w.elapsed += dt
    sample(w, path, 0.0, w.rows)
    if w.source == BRAKE:
        ended = True
        for j in range(w.dof):
            ended &= w.elapsed >= w.brake_start[j] + w.brake_time[j]
    else:
        w.clock, running = _clock(w, w.elapsed)[0], w.source == PATH or w.join_time > 0.0
        braked = w.last_rate == 0.0 and w.elapsed >= w.ramp_time and not w.paused
        ended = running and (w.clock >= w.end or braked)
    if ended:
        hold(w, w.rows[0])


@routine
def hold(w: Record, q: Array) -> None:
    """Stand still at ``q``. The clock runs on, for a goal that has yet to arrive."""
    for j in range(w.dof):
        w.anchor[j] = w.rows[0, j] = q[j]
        w.rows[1, j] = w.rows[2, j] = w.rows[3, j] = w.rows[4, j] = 0.0
    w.source, w.join_time, w.end = STILL, 0.0, min(w.end, w.clock)
    _set_rate(w, 1.0, 1.0, 1.0)
    if not w.has_goal:
        w.mode = HOLDING


@routine
def start_path(w: Record, path: Array, clock: float) -> None:
    """Enter ``path`` at the time ``clock`` from the present rows, without a step in q, v or a."""
    w.source, w.join_time, w.paused = PATH, 0.0, False
    w.clock = w.goal_start = clock
    w.end = path[len(path) - 1, 0, 0]
    _set_rate(w, 1.0, 1.0, 1.0)
    _sample_motion(w, path, clock, w.probe)
    for j in range(w.dof):
        for k in range(3):
            w.probe[k, j] = w.rows[k, j] - w.probe[k, j]
    begin_join(w, w.probe, math.inf)


@routine
def start_chunk(w: Record, path: Array, clock: float) -> None:
    """Pursue ``path`` from the time ``clock`` on."""
    begin_pursuit(w, CHUNK)
    w.clock = w.goal_start = clock
    w.end = path[len(path) - 1, 0, 0]


@routine
def approach(w: Record, q: Array, speed: float) -> None:
    """Go to ``q`` from the present rows, at no more than ``speed``."""
    for j in range(w.dof):
        w.anchor[j], w.probe[0, j] = q[j], w.rows[0, j] - q[j]
        w.probe[1, j], w.probe[2, j] = w.rows[1, j], w.rows[2, j]
    w.source, w.end = STILL, w.clock
    _set_rate(w, 1.0, 1.0, 1.0)
    begin_join(w, w.probe, speed)


@routine
def rejoin(w: Record, path: Array, position: Array, longest: float, fastest: float) -> float:
    """Go on with the motion from where the arm has got to, in at most ``longest`` seconds.

    Returns how far ``position`` is off the motion, which is made up at no more than ``fastest``.
    """
    if w.source == CHUNK:
        return _pursue_from(w, position)
    _sample_motion(w, path, w.clock, w.probe)
    gone, pace, square = 0.0, 0.0, 0.0
    for j in range(w.dof):
        gone += (position[j] - w.probe[0, j]) * w.probe[1, j]
        pace += w.v[j] * w.probe[1, j]
        square += w.probe[1, j] ** 2
    rate = 1.0
    if square > RESTING_SPEED**2:
        w.clock, rate = w.clock + clip(gone / square, 0.0, longest), clip(pace / square, 0.0, 1.0)
    _sample_motion(w, path, w.clock, w.probe)
    _set_rate(w, rate, 1.0, _slowing_time(w, w.probe[1], 1.0 - rate))
    off = 0.0
    for j in range(w.dof):
        difference = position[j] - w.probe[0, j]
        left = difference_at(w, j, w.clock)
        w.probe[0, j], w.probe[1, j], w.probe[2, j] = left[0] + difference, left[1], left[2]
        off = max(off, abs(difference))
    begin_join(w, w.probe, fastest)
    sample(w, path, 0.0, w.rows)
    return off


@routine
def slow_down(w: Record) -> None:
    """Bring the reference to rest, along its motion if it has one."""
    if w.source in (STREAM, CHUNK):
        w.mode = BRAKING
    elif is_finished(w):
        w.mode = HOLDING
    elif w.source in (STILL, PATH):
        w.mode = BRAKING
        _ramp_to(w, 0.0)


@routine
def pause(w: Record, paused: bool) -> None:
    """Slow the motion to a halt without ending it, or let it go on."""
    if paused != w.paused and w.source in (STILL, PATH) and not is_finished(w):
        _ramp_to(w, 0.0 if paused or w.mode == BRAKING or w.phase != RUNNING else 1.0)
    w.paused = paused


@routine
def brake(w: Record, q: Array, v: Array) -> None:
    """Put the reference at a state, and bring each joint to rest from there in its own time."""
    w.source, w.mode, w.elapsed = BRAKE, BRAKING, 0.0
    for j in range(w.dof):
        brake_joint(w, j, q[j], v[j])


@inline
def brake_joint(w: Record, j: int, q: float, v: float) -> None:
    """Gently, over the distance v T / 2; with less room, hardest at first, over v T / 3.

    Such a joint may be braking already, and a gentle start would let go of it.
    """
    speed, usual = max(abs(v), 1e-9), _braking_time(v, w.deceleration[j])
    left = room(w, j, q, v) - w.margin / 2
    w.urgent[j] = left < speed * usual / 2
    w.brake_time[j] = max(3.0 * left / speed, usual / 4) if w.urgent[j] else usual
    w.anchor[j], w.brake_v[j], w.brake_start[j] = q, v, w.elapsed
    w.rows[0, j], w.rows[1, j] = q, v
    w.rows[2, j] = w.rows[3, j] = w.rows[4, j] = 0.0


@inline
def _braking_time(v: float, deceleration: float) -> float:
    return max(1.5 * abs(v) / deceleration, SHORTEST_BRAKE)


@inline
def _slowing_time(w: Record, v: Array, share: float) -> float:
    longest = SHORTEST_BLEND
    for j in range(w.dof):
        longest = max(longest, _braking_time(share * v[j], w.deceleration[j]))
    return longest


@routine
def _ramp_to(w: Record, rate: float) -> None:
    if rate != w.last_rate:
        for j in range(w.dof):
            w.probe[1, j] = w.rows[1, j] if rate == 0.0 else w.top_speed[j]
        _set_rate(w, _clock(w, w.elapsed)[1], rate, _slowing_time(w, w.probe[1], 1.0))


@inline
def _pursue_from(w: Record, position: Array) -> float:
    off = 0.0
    for j in range(w.dof):
        off = max(off, abs(position[j] - w.rows[0, j]))
        w.rows[0, j], w.rows[1, j], w.rows[2, j] = position[j], w.v[j], 0.0
    return off


@inline
def _set_rate(w: Record, first: float, last: float, duration: float) -> None:
    w.clock_start, w.elapsed = w.clock, 0.0
    w.first_rate, w.last_rate, w.ramp_time = first, last, duration


@inline
def _clock(w: Record, t: float) -> Five:
    s, change = _fading_rate(t, w.ramp_time), w.first_rate - w.last_rate
    now = w.clock_start + w.last_rate * t + change * s[0]
    return now, w.last_rate + change * s[1], change * s[2], change * s[3], change * s[4]


@routine
def _sample_motion(w: Record, path: Array, s: float, rows: Array) -> None:
    piece = piece_at(path, s) if w.source == PATH else 0
    for j in range(w.dof):
        x = on_piece(path, piece, j, s) if w.source == PATH else (w.anchor[j], 0.0, 0.0, 0.0, 0.0)
        rows[0, j], rows[1, j], rows[2, j], rows[3, j], rows[4, j] = x
        if w.join_time:
            left = difference_at(w, j, s)
            for k in range(4):
                rows[k, j] += left[k]


@inline
def _fading_rate(t: float, T: float) -> Five:
    """s and four derivatives, where s' = 1 - 3u^2 + 2u^3 until u = t / T reaches 1."""
    if t >= T:
        return T / 2, 0.0, 0.0, 0.0, 0.0
    u = t / T
    s, rate = T * (u - u**3 + u**4 / 2), 1 - 3 * u**2 + 2 * u**3
    return s, rate, 6 * (u**2 - u) / T, (12 * u - 6) / T**2, 12 / T**3


@inline
def _falling_rate(t: float, T: float) -> Five:
    """The same for s' = (1 - u)^2."""
    if t >= T:
        return T / 3, 0.0, 0.0, 0.0, 0.0
    left = 1.0 - t / T
    return T * (1 - left**3) / 3, left**2, -2 * left / T, 2 / T**2, 0.0
