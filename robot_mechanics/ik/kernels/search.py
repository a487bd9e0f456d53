"""The order in which starts are tried, and what a failure means."""

import math

from robot_mechanics._kernels.compiling import inline, merged, routine
from robot_mechanics.ik.kernels.algebra import copy, nearest_turn
from robot_mechanics.ik.kernels.closed_form import find_branches, take_nearest_branch
from robot_mechanics.ik.kernels.descent import descend, settle
from robot_mechanics.ik.kernels.residual import measure
from robot_mechanics.ik.kernels.restarts import restart
from robot_mechanics.ik.kernels.workspace import (
    ANSWER_Q,
    ATTEMPTS,
    ITERATIONS,
    NUMERIC,
    POSITION_ERROR,
    ROTATION_ERROR,
    Workspace,
)

SOLVED, UNREACHABLE, JOINT_LIMITS, STEP_LIMIT, SINGULAR, UNFINISHED, INVALID = range(7)

ATTEMPTS_A_ROUND = 16
# A seed with a squared error below this is tried before the closed form. Near a singularity the
# exact solutions can be far from a seed that all but meets the tolerance.
_WARM = 1e-4
_WARM_TRAVEL = 0.1


@inline
def begin(w: Workspace) -> None:
    w.attempts = w.iterations = w.restarts = w.branches = 0
    w.best_cost = math.inf
    for joint in range(w.dof):
        w.lower[joint], w.upper[joint] = w.lower_limit[joint], w.upper_limit[joint]
        w.q[joint] = w.best[joint] = min(max(w.seed[joint], w.lower[joint]), w.upper[joint])


@merged
def search(w: Workspace, attempts: int) -> bool:
    """Go on for at most so many attempts, until `w.q` is a solution."""
    for _ in range(attempts):
        is_first = w.attempts == 0
        w.attempts += 1
        if is_first and w.family != NUMERIC:
            if measure(w) < _WARM and _solves_nearby(w):
                w.branches = -1
                return True
            w.branches = -1
        if w.branches < 0:
            find_branches(w)
        from_seed = False
        if not take_nearest_branch(w):
            from_seed = is_first
            if not is_first:
                restart(w, w.restarts)
                w.restarts += 1
        cost = descend(w, 2 + w.restarts // ATTEMPTS_A_ROUND % 4, not from_seed)
        if w.within:
            _unwind(w)
            return True
        if cost < w.best_cost:
            w.best_cost = cost
            copy(w.q, w.best, w.dof)
    return False


@merged
def _solves_nearby(w: Workspace) -> bool:
    if not w.within:
        settle(w)
    travel = 0.0
    for joint in range(w.dof):
        travel = max(travel, abs(w.q[joint] - w.best[joint]))
    return bool(w.within and travel < _WARM_TRAVEL)


@inline
def _unwind(w: Workspace) -> None:
    for joint in range(w.dof):
        if w.periodic[joint] and abs(w.q[joint] - w.seed[joint]) > math.pi:
            lower, upper = w.lower[joint], w.upper[joint]
            position = nearest_turn(w.q[joint], min(max(w.seed[joint], lower), upper), lower, upper)
            w.q[joint] = min(max(position, lower), upper)


@routine
def report(w: Workspace) -> None:
    answer = w.answer
    answer[POSITION_ERROR], answer[ROTATION_ERROR] = w.position_error, w.rotation_error
    answer[ITERATIONS], answer[ATTEMPTS] = w.iterations, w.attempts
    for joint in range(w.dof):
        answer[ANSWER_Q + joint] = w.q[joint]


@merged
def settle_closest(w: Workspace) -> bool:
    """Report the closest configuration of all attempts, which may turn out to be a solution."""
    copy(w.best, w.q, w.dof)
    settle(w)
    _unwind(w)
    report(w)
    return bool(w.within)


@merged
def drop_limits(w: Workspace) -> bool:
    """Prepare a search without joint limits, unless `w.q` then settles on a solution at once."""
    for joint in range(w.dof):
        w.lower[joint], w.upper[joint] = -math.inf, math.inf
    settle(w)
    w.attempts = w.restarts = w.branches = 0
    return bool(w.within)
