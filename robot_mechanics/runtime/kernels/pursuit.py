"""The generator pursues an `aim` that moves: streamed targets, or a path that came as a chunk.

In every cycle it takes the aim for a goal to rest at. So the reference keeps its limits whatever
comes, stays behind the aim by its stopping distance, and is safe if nothing more comes. The aim is
kept within the `fence`, which a host moves along as far as it has found the way clear.
"""

import math

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, is_finite, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import ABSURD, nearest_turn, part_of
from robot_mechanics.runtime.kernels.generator import (
    ARRIVED,
    Limits,
    State,
    along,
    resting_point,
    switch_time,
)
from robot_mechanics.runtime.kernels.pieces import on_piece, piece_at
from robot_mechanics.runtime.kernels.prudence import (
    adapt_limits,
    heed_arm,
    prudent_limits,
    prudent_speed,
)
from robot_mechanics.runtime.kernels.record import (
    BRAKING,
    CHUNK,
    RUNNING,
    SERVOING,
    SPEED,
    STREAM,
    Record,
    inside,
)

# While positions move steadily the aim leads them, which wins back some of the stopping distance.
_LEAD_TIME, _LONGEST_LEAD = 0.025, 0.009  # s; rad or m
_SMALLEST_WILD_STEP = 0.1  # rad or m
WAY_SAMPLES = 4
_HELD_BACK, _CHATTER = 1e-3, 0.05  # rad/s or m/s; a stream in a corner does not quite stand still


@routine
def begin_pursuit(w: Record, source: int) -> None:
    if w.source not in (STREAM, CHUNK):
        heed_arm(w, 0.0)
        for j in range(w.dof):
            w.limits[SPEED, j] = w.stream_limits[SPEED, j]
            _, w.limits[1, j], w.limits[2, j] = prudent_limits(w, j)
            for _ in range(8):  # a trajectory may have left it to brake harder than a stream would
                w.aim[j] = w.rest[j] = resting_point(_state(w, j), limits_of(w, j))
                if min(w.lower[j], w.rows[0, j]) <= w.rest[j] <= max(w.upper[j], w.rows[0, j]):
                    break
                w.limits[1, j], w.limits[2, j] = 1.5 * w.limits[1, j], 2.0 * w.limits[2, j]
            w.fence[0, j] = w.fence[1, j] = w.cleared[j] = w.rest[j]
            w.sag[j] = w.rows[0, j] - w.q[j]
        w.diverted = False
    for j in range(w.dof):
        w.target_age[j] = math.inf
    w.source, w.doubted_target, w.held_back_for = source, False, 0.0


@routine
def take_targets(w: Record) -> None:
    """Take `target_q` and `target_v`, where NaN is none. Wild ones are left out, and doubted."""
    if w.phase != RUNNING or w.has_goal:
        return
    if w.source != STREAM or w.mode != SERVOING:
        begin_pursuit(w, STREAM)
        w.mode = SERVOING
    wild = False
    for j in range(w.dof):
        if not is_finite(w.target_q[j]):
            continue
        was_placed = _is_live(w, j) and is_finite(w.last_target[j])
        before = w.last_target[j] if was_placed else w.rest[j]
        q = nearest_turn(w.target_q[j], before) if w.wraps[j] else w.target_q[j]
        w.target_q[j] = inside(w, j, q)
        reach = 2.0 * w.top_speed[j] * max(w.target_age[j], w.target_period[j])
        wild |= was_placed and abs(w.target_q[j] - before) > _SMALLEST_WILD_STEP + reach
    # Of two in a row, the second is meant.
    w.doubted_target = wild and not w.doubted_target
    for j in range(0 if w.doubted_target else w.dof):
        if is_finite(w.target_q[j]) or is_finite(w.target_v[j]):
            _take_target(w, j)


@routine
def pursue(w: Record, path: Array, dt: float, rows: Array, keep: bool) -> bool:
    """Fill ``rows`` for ``dt`` seconds on, and with ``keep`` go on from there. True at the end."""
    clock = w.clock + dt
    piece = piece_at(path, clock) if w.source == CHUNK else 0
    stopping, ended, fastest = w.mode == BRAKING or w.paused, True, 0.0
    for j in range(w.dof):
        state, limits = _state(w, j), limits_of(w, j)
        rest = resting_point(state, limits)
        age, speed = w.target_age[j] + dt, limits[SPEED]
        live = not stopping and (w.source == CHUNK or age <= w.stream_timeout)
        if not live:
            aim = rest
        elif w.source == CHUNK:
            aim = clip(on_piece(path, piece, j, clock)[0], w.lower[j], w.upper[j])
        else:
            aim, speed = _aim_of_stream(w, j, age, rest)
        goal = clip(aim, w.fence[0, j], w.fence[1, j]) if w.fenced and not stopping else aim
        if w.fenced and w.diverted:
            speed = limits[SPEED]
        if keep:
            adapt_limits(w, j, state, rest, goal)
        limits = min(speed, prudent_speed(w, j, rest, goal)), w.limits[1, j], w.limits[2, j]
        x = along(state, switch_time(state, goal, limits, dt), limits, dt)[0]
        rows[3, j], rows[4, j] = (x[2] - state[2]) / dt if dt > 0.0 else 0.0, 0.0
        rows[0, j], rows[1, j], rows[2, j] = x[0], x[1], x[2]
        arrived = not live or (
            w.source == CHUNK and clock >= w.end and abs(aim - x[0]) < 4 * ARRIVED
        )
        ended &= arrived and x[1] == 0.0 and x[2] == 0.0
        fastest = max(fastest, abs(x[1]))
        if keep:
            w.target_age[j], w.aim[j] = age, aim
            w.rest[j] = resting_point((x[0], x[1], x[2]), limits)
    if keep:
        w.clock = clock
        heed_arm(w, dt)
        slow = fastest < (_CHATTER if w.diverted else _HELD_BACK)
        held_back = w.source == CHUNK and clock >= w.end and slow
        w.held_back_for = w.held_back_for + dt if held_back else 0.0
    return ended and not w.paused


@routine
def sample_way(w: Record) -> None:
    """Fill the rows of `probe` with positions on the way to `cleared`, evenly spaced in time."""
    longest = 0.0
    for j in range(w.dof):
        w.scratch[j] = switch_time(_state(w, j), w.cleared[j], limits_of(w, j), 1.0)
        longest = max(longest, along(_state(w, j), w.scratch[j], limits_of(w, j), 0.0)[1])
    for j in range(w.dof):
        for k in range(WAY_SAMPLES):
            t = longest * (k + 1) / (WAY_SAMPLES + 2)  # towards the end it hardly moves
            w.probe[k, j] = along(_state(w, j), w.scratch[j], limits_of(w, j), t)[0][0]


@inline
def limits_of(w: Record, j: int) -> Limits:
    return w.limits[0, j], w.limits[1, j], w.limits[2, j]


@inline
def _state(w: Record, j: int) -> State:
    return w.rows[0, j], w.rows[1, j], w.rows[2, j]


@inline
def _is_live(w: Record, j: int) -> bool:
    return w.target_age[j] <= w.stream_timeout


@inline
def _take_target(w: Record, j: int) -> None:
    """Positions alone are joined up: the aim takes one message period to get to each."""
    q, age, live = w.target_q[j], w.target_age[j], _is_live(w, j)
    if not live:
        w.target_period[j] = 0.0
    elif w.target_period[j] == 0.0:
        w.target_period[j] = age
    else:
        w.target_period[j] += 0.2 * (age - w.target_period[j])
    follows = live and is_finite(w.last_target[j]) and is_finite(q) and w.target_period[j] > 0.0
    rate = (q - w.last_target[j]) / w.target_period[j] if follows else 0.0
    # The lesser of two rates in a row, so that a single step has no lead.
    steady = part_of(w.target_rate[j], rate)
    w.lead[j] = clip(_LEAD_TIME * steady, -_LONGEST_LEAD, _LONGEST_LEAD)
    w.aim_from[j] = w.aim[j] if follows else q
    w.last_target[j], w.target_rate[j], w.target_age[j] = q, rate, 0.0
    most = w.limits[SPEED, j]
    w.last_target_v[j] = clip(w.target_v[j], -most, most) if is_finite(w.target_v[j]) else math.nan


@inline
def _aim_of_stream(w: Record, j: int, age: float, rest: float) -> tuple[float, float]:
    """The aim, and the speed at which to go for it."""
    q, v, limits = w.last_target[j], w.last_target_v[j], limits_of(w, j)
    period = max(w.target_period[j], 1e-9)
    if not is_finite(q):
        end = inside(w, j, rest + math.copysign(ABSURD, v))
        return (end, abs(v)) if (end - rest) * v > 0.0 else (rest, limits[SPEED])
    if is_finite(v):
        aim = resting_point((q + v * min(age, 2.0 * period), v, 0.0), limits)
    else:
        aim = q + w.lead[j] * clip(3.0 - age / period, 0.0, 1.0)
        aim += (w.aim_from[j] - aim) * max(1.0 - age / period, 0.0)
    return inside(w, j, aim), limits[SPEED]
