"""One cycle: state, supervisor, reference, law, output. A hosted law runs between its halves."""

import math

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, is_finite, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels import causes, loop
from robot_mechanics.runtime.kernels.blind import go_blind, notice_no_answer, predict
from robot_mechanics.runtime.kernels.goal import judge_goal
from robot_mechanics.runtime.kernels.handover import (
    adopt_foreign_command,
    contradicts_guard,
    defers_to_guard,
    go_on_from_foreign_torque,
)
from robot_mechanics.runtime.kernels.inertia import judge_inertia
from robot_mechanics.runtime.kernels.load import observe
from robot_mechanics.runtime.kernels.mechanics import evaluate_model
from robot_mechanics.runtime.kernels.record import (
    CHUNK,
    EFFORT,
    HOLDING,
    PATH,
    RUNNING,
    STILL,
    STOPPED,
    WAITING,
    WATCHING,
    Record,
)
from robot_mechanics.runtime.kernels.reference import (
    advance,
    brake,
    hold,
    rejoin,
)
from robot_mechanics.runtime.kernels.release import heed_release
from robot_mechanics.runtime.kernels.ringing import notice_jolts
from robot_mechanics.runtime.kernels.sensing import accept, accept_first, judge_motors
from robot_mechanics.runtime.kernels.servoed import begin_servoed, step_servoed
from robot_mechanics.runtime.kernels.stiffening import drop_unproven_rotors, stiffen
from robot_mechanics.runtime.kernels.stopping import attend_stop, brake_from_state
from robot_mechanics.runtime.kernels.strain import bound_feedback, judge_strain, relax
from robot_mechanics.runtime.kernels.supervisor import (
    check,
    check_recoverable,
    run_from_state,
    trip,
)
from robot_mechanics.runtime.kernels.torque import (
    brake_blindly,
    note_shortfall,
    run_law,
    send,
    show_reference,
)
from robot_mechanics.runtime.kernels.weighing import ease

# What a cycle returns, as bits.
COMMAND, LAW_DUE, NEWS = 1, 2, 4


_LONGEST_REPEAT = 0.03  # s for which a driver may repeat itself before that is a fault
_LONGEST_STEP = 0.05  # s; after a longer one the reference waits for the arm
_IN_PLACE = 0.01  # rad or m
_FARTHEST_STRAY = 0.1  # rad or m off its motion, from where an arm no longer goes on by itself


@routine
def before_law(w: Record, path: Array, given: bool, t: float) -> int:
    if w.phase == WAITING:
        return _begin(w, t) if given and accept_first(w) else 0
    if not is_finite(t):
        t = w.called_at + w.usual_step
    passed = max(t - w.called_at, 0.0) if t != w.called_at or not given else w.usual_step
    w.called_at, w.silence, w.pending = t, w.silence + passed, w.pending + passed
    believed = False
    for j in range(w.dof):
        w.seen[j] = False
    if given:
        step, w.sampled_at = t - w.sampled_at, t
        believed = accept(w, step if step > 1e-6 else w.usual_step)
    if w.output != EFFORT:
        status = COMMAND * step_servoed(w, path, given, believed)
    else:
        if w.taken_over or w.phase == WATCHING:
            adopt_foreign_command(w)
        if defers_to_guard(w, given, believed, passed):
            _trip_once(w, causes.GUARD_TOOK_OVER, 0, 0.0, 0.0)
            status = 0
        else:
            status = _with_state(w, path, t) if believed else _without_state(w, given, passed)
    w.waited, w.spacing, w.motors_given = 0.0, 0.0, False
    return 0 if w.phase == WATCHING else status


@routine
def after_law(w: Record) -> int:
    for j in range(w.dof if w.hosted and w.phase == RUNNING else 0):
        if not is_finite(w.law_torque[j]):
            trip(w, causes.LAW_FAILED, j, 0.0, 0.0)
            show_reference(w)
            break
    run_law(w)
    if w.phase == STOPPED or w.follows:
        bound_feedback(w, w.phase == RUNNING and w.compliant)
    else:  # such a law stores nothing
        relax(w)
    ease(w)
    for j in range(w.dof):
        w.last_feedback[j] = w.wanted[j] - w.nominal[j]
    status = _send(w)
    loop.heed_backlog(w)
    return status


@routine
def _send(w: Record) -> int:
    sent, w.taken_over = send(w), False
    if not sent:  # silence calls the guard
        trip(w, causes.LAW_FAILED, 0, 0.0, 0.0)
        return 0
    note_shortfall(w)
    return COMMAND


@inline
def _begin(w: Record, t: float) -> int:
    w.called_at = w.sampled_at = w.seen_at = t if is_finite(t) else 0.0
    w.dt = w.usual_step = w.period
    if w.output != EFFORT:
        return COMMAND * begin_servoed(w)
    evaluate_model(w)
    judge_motors(w, loop.patience(w))
    if (w.needs_motors and not w.motors_good) or contradicts_guard(w):
        return 0
    for j in range(w.dof):
        w.last_bias[j] = w.bias[j]
        w.sent[j] = clip(w.weight[j], -w.torque_limit[j], w.torque_limit[j])
        w.command[j] = w.sent[j] - w.added[j]
    if w.brakes_hard:
        w.phase = WATCHING
        return 0
    joint = check_recoverable(w)
    run_from_state(w, True)
    if joint >= 0:
        trip(w, causes.OUTSIDE_LIMITS, joint, w.q[joint], 0.0)
    if w.taken_over:
        adopt_foreign_command(w)
        go_on_from_foreign_torque(w)
    w.taken_over = True  # so the first command is exactly that one
    show_reference(w)
    return LAW_DUE


@routine
def _with_state(w: Record, path: Array, t: float) -> int:
    dt = t - w.seen_at if t - w.seen_at > 1e-6 else w.usual_step
    gap, was_blind = max(dt, w.waited), w.blind
    lost = dt > loop.patience(w) and (was_blind or dt > _LONGEST_STEP) and w.steps > 0
    loop.time_step(w, dt)
    w.dt, w.seen_at = min(dt, w.usual_step) if lost else dt, t
    w.silence = w.pending = w.doubted_for = 0.0
    evaluate_model(w)
    judge_motors(w, loop.patience(w))
    w.observed = not (lost or was_blind or w.taken_over)
    if w.observed:
        observe(w)
        judge_inertia(w)
        loop.heed_arrears(w)
        if w.phase != WATCHING:
            heed_release(w)
    for j in range(w.dof):
        w.last_bias[j] = w.bias[j]
        if not was_blind:
            w.error_before[j] = w.rows[0, j] - w.last_q[j]
        w.last_q[j] = w.q[j]
    if w.phase == WATCHING:
        w.blind = False
        hold(w, w.q)
        return 0

    if w.taken_over and w.steps < loop.HANDING_OVER:
        go_on_from_foreign_torque(w)
    elif w.taken_over:
        trip(w, causes.GUARD_TOOK_OVER, 0, 0.0, 0.0)
        go_on_from_foreign_torque(w)
    elif 0.0 < w.state_timeout < gap:
        trip(w, causes.HELD_UP, 0, gap, 0.0)
    elif lost or (was_blind and w.phase == STOPPED):
        _resume(w, path, dt)
    else:
        advance(w, path, dt)
    w.blind = False
    judge_strain(w)
    if notice_no_answer(w):
        go_blind(w)
        trip(w, w.doubt, w.doubt_joint, w.doubt_value, 0.0)
        return _brake_blindly(w)
    check(w)
    if w.phase == STOPPED:
        attend_stop(w)
    elif w.has_goal:
        judge_goal(w)
    elif not w.follows and w.mode == HOLDING:
        _trail(w)
    notice_jolts(w)
    stiffen(w)
    show_reference(w)
    return LAW_DUE


@routine
def _without_state(w: Record, given: bool, passed: float) -> int:
    """For a few periods the last command stands. Then the arm is braked by the model."""
    if w.phase != WATCHING and given:
        w.doubted_for += passed
        if w.doubt != causes.FROZEN or w.doubted_for > _LONGEST_REPEAT:
            _trip_once(w, w.doubt, w.doubt_joint, w.doubt_value, w.doubt_before)
    if not (given or w.blind or w.state_timeout > 0.0):
        return 0  # in lockstep the arm waits for us
    if w.phase == RUNNING and 0.0 < w.state_timeout < max(w.silence, w.waited) and w.steps:
        _trip_once(w, causes.NO_STATE, 0, max(w.silence, w.waited), 0.0)
    if w.taken_over and w.steps >= loop.HANDING_OVER:
        _trip_once(w, causes.GUARD_TOOK_OVER, 0, 0.0, 0.0)
    if not w.blind:
        if w.silence <= loop.patience(w) or not (w.steps or given):
            return COMMAND if given else 0
        go_blind(w)
    if w.pending <= 0.0:
        return COMMAND
    predict(w, w.pending)
    w.dt, w.pending = min(w.pending, max(passed, w.period)), 0.0
    return _brake_blindly(w)


@inline
def _trip_once(w: Record, cause: int, joint: int, value: float, bound: float) -> None:
    if w.phase == RUNNING:
        trip(w, cause, joint, value, bound)


@routine
def _brake_blindly(w: Record) -> int:
    evaluate_model(w)
    if w.phase == WATCHING:
        return 0
    relax(w)
    drop_unproven_rotors(w)
    brake_blindly(w)
    return _send(w)


@inline
def _resume(w: Record, path: Array, dt: float) -> None:
    """States are back after a gap that was no fault, or in a stop."""
    if w.phase == STOPPED:
        # To take hold anew after every gap would lower a loaded arm step by step.
        moved = w.source != STILL
        for j in range(w.dof):
            moved |= abs(w.rows[0, j] - w.q[j] - w.error_before[j]) > _IN_PLACE
        if moved:
            brake_from_state(w)
    elif _may_go_on(w):
        for j in range(w.dof):
            w.scratch[j] = w.q[j] + w.error_before[j]
        off = rejoin(w, path, w.scratch, dt, math.inf)
        if off > _FARTHEST_STRAY and not w.compliant:
            trip(w, causes.STRAYED, 0, dt, off)
    else:
        brake(w, w.q, w.v)


@inline
def _may_go_on(w: Record) -> bool:
    unbraked = w.has_goal if w.source == CHUNK else w.source in (STILL, PATH) and w.last_rate > 0.0
    return bool(unbraked and w.follows)


@inline
def _trail(w: Record) -> None:
    """Keep the reference with an arm that is moved by hand, but clear of the limits.

    A reference that is nearer already stays there until the arm has come away.
    """
    for j in range(w.dof):
        if w.lower[j] + 2.0 * w.margin < w.q[j] < w.upper[j] - 2.0 * w.margin:
            w.anchor[j] = w.rows[0, j] = w.q[j]
