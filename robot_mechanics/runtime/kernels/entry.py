"""The one kernel that Python calls, with every operation on the record."""

from typing import Any

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, real_time_kernel
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels.cycle import LAW_DUE, NEWS, after_law, before_law
from robot_mechanics.runtime.kernels.pursuit import sample_way, take_targets
from robot_mechanics.runtime.kernels.record import (
    BRAKING,
    EFFORT,
    RUNNING,
    STOPPED,
    VELOCITY,
    Record,
)
from robot_mechanics.runtime.kernels.reference import (
    brake,
    rejoin,
    sample,
    slow_down,
    start_chunk,
    start_path,
)
from robot_mechanics.runtime.kernels.sensing import vouch
from robot_mechanics.runtime.kernels.servoed import go_on_from_foreign_speed
from robot_mechanics.runtime.kernels.stopping import brake_from_state
from robot_mechanics.runtime.kernels.strain import RETURN_SHARE
from robot_mechanics.runtime.kernels.supervisor import (
    check_recoverable,
    run_from_state,
    trip,
)

# Operations. The first two take the time; the others what their functions do.
STATE, SILENCE, FINISH, START, SAMPLE, SLOW_DOWN, REJOIN, STOP, TAKE_OVER, RESET = range(10)
START_CHUNK, TARGET, SAMPLE_WAY = range(10, 13)
# What RESET returns.
DONE, STILL_BLIND, STILL_BRAKING, STILL_OUTSIDE, STILL_SLOW, STILL_NO_MOTORS = range(6)


@real_time_kernel
def run(space: Any, path: Array, operation: int, x: float) -> int:
    """Do one operation on the record `space[0]`. One kernel, as each would compile all it uses."""
    w = space[0]
    if operation <= FINISH:
        status = LAW_DUE if operation == FINISH else before_law(w, path, operation == STATE, x)
        if status == LAW_DUE and (operation == FINISH or not (w.hosted and w.phase == RUNNING)):
            status = after_law(w)
        return status + NEWS * w.news
    if operation == START:
        start_path(w, path, x)
    elif operation == START_CHUNK:
        start_chunk(w, path, x)
    elif operation == TARGET:
        take_targets(w)
    elif operation == SAMPLE_WAY:
        sample_way(w)
    elif operation == SAMPLE:
        sample(w, path, x, w.probe)
    elif operation == SLOW_DOWN:
        slow_down(w)
    elif operation == REJOIN and w.has_goal:
        rejoin(w, path, w.q, 0.0, RETURN_SHARE * w.release_speed)
    elif operation == REJOIN:
        brake(w, w.q, w.v)
    elif operation == STOP:
        trip(w, causes.STOP_REQUESTED, 0, 0.0, 0.0)
    elif operation == TAKE_OVER:
        trip(w, causes.GUARD_TOOK_OVER, 0, 0.0, 0.0)
        if w.output == VELOCITY:
            go_on_from_foreign_speed(w)
    elif operation == RESET:
        return _reset(w)
    return DONE


@inline
def _reset(w: Record) -> int:
    if w.phase != STOPPED:
        return DONE
    vouched = w.output == EFFORT and (w.blind or w.deferring) and vouch(w)
    if vouched:  # even if the reset is then refused
        brake_from_state(w)
    if w.blind or (w.doubt != causes.NONE and w.output == EFFORT):
        return STILL_BLIND
    if w.mode == BRAKING and not vouched:
        return STILL_BRAKING
    if w.slow_for > 0.0 and w.output == EFFORT:
        return STILL_SLOW
    if w.needs_motors and not w.motors_good:
        return STILL_NO_MOTORS
    w.doubt_joint = check_recoverable(w)
    if w.doubt_joint >= 0:
        return STILL_OUTSIDE
    run_from_state(w, vouched)
    w.takes_torque_over = not vouched
    return DONE
