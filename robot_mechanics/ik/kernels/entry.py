"""The kernels that Python calls. There are only two, because each compiles all that it uses."""

from typing import Any

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.vectors import cross, dot, last_column, mat, sub
from robot_mechanics.ik.kernels.algebra import copy
from robot_mechanics.ik.kernels.closed_form import find_branches, take_nearest_branch
from robot_mechanics.ik.kernels.descent import approach_posture, settle
from robot_mechanics.ik.kernels.residual import differentiate, measure
from robot_mechanics.ik.kernels.search import (
    ATTEMPTS_A_ROUND,
    INVALID,
    JOINT_LIMITS,
    SINGULAR,
    SOLVED,
    UNFINISHED,
    UNREACHABLE,
    begin,
    drop_limits,
    report,
    search,
    settle_closest,
)
from robot_mechanics.ik.kernels.tracking import track
from robot_mechanics.ik.kernels.workspace import ANSWER_Q, Workspace

# START and RESUME search for one round. CONCLUDE reports the closest configuration and, with
# JOINT_LIMITS, leaves a solution beyond them in `w.q`. PROJECT settles `w.q` onto the goal,
# LINEARISE differentiates there, and REFINE only applies the posture. FIRST_BRANCH and NEXT_BRANCH
# step through the closed form's solutions.
START, RESUME, CONCLUDE, TRACK, PROJECT, LINEARISE, REFINE, FIRST_BRANCH, NEXT_BRANCH = range(9)
WITH_POSTURE = 16
_LARGEST = 1e7


@kernel
def run(space: Any, operation: int) -> int:
    """Do one operation on the workspace `space[0]`, and return a status."""
    w = space[0]
    action = operation & ~WITH_POSTURE
    if action in (START, TRACK, FIRST_BRANCH):
        if not _is_valid(w):
            return INVALID
        begin(w)
    if action == CONCLUDE and settle_closest(w):
        status = SOLVED
    elif action in (START, RESUME, CONCLUDE):
        solved = action == CONCLUDE and drop_limits(w)
        solved = solved or search(w, min(ATTEMPTS_A_ROUND, w.max_attempts - w.attempts))
        if action == CONCLUDE:
            return JOINT_LIMITS if solved else UNREACHABLE
        if not solved:
            return UNFINISHED
        status = SOLVED
    elif action == TRACK:
        status = track(w)
    else:
        if action == FIRST_BRANCH:
            find_branches(w)
        if action >= FIRST_BRANCH and not take_nearest_branch(w):
            return UNFINISHED
        if action in (LINEARISE, REFINE):
            measure(w)
            differentiate(w)
        else:
            settle(w)
        status = SOLVED if w.within else SINGULAR
    if status == SOLVED and operation & WITH_POSTURE:
        approach_posture(w)
    report(w)
    return status


@kernel
def run_batch(
    space: Any, flags: int, poses: Array, seeds: Array, answers: Array, statuses: Any
) -> None:
    """Solve each pose from its seed, with no regard to the clock or to the other poses."""
    w = space[0]
    copy(w.posture, w.given_posture, w.dof)
    for index in range(len(poses)):
        for row in range(4):
            for column in range(4):
                w.target[0, row, column] = poses[index, row, column]
        for joint in range(w.dof):
            w.seed[joint], w.posture[joint] = seeds[index, joint], w.given_posture[joint]
        status = run(space, START | flags)
        while status == UNFINISHED:
            status = run(space, (RESUME if w.attempts < w.max_attempts else CONCLUDE) | flags)
        statuses[index] = status
        for k in range(ANSWER_Q + w.dof):
            answers[index, k] = w.answer[k]


@inline
def _is_valid(w: Workspace) -> bool:
    """Whether the request is clean. If not, Python repairs it or says what is wrong."""
    size = flaw = 0.0
    for joint in range(w.dof):
        size += abs(w.seed[joint]) + abs(w.posture[joint])
    for goal in range(w.goals):
        T = w.target[goal]
        (x, y, z), p = mat(T), last_column(T)
        skew = sub(cross(x, y), z)
        flaw += dot(skew, skew) + (dot(x, x) - 1) ** 2 + (dot(y, y) - 1) ** 2 + dot(x, y) ** 2
        flaw += T[3, 0] ** 2 + T[3, 1] ** 2 + T[3, 2] ** 2 + (T[3, 3] - 1) ** 2
        size += abs(p[0]) + abs(p[1]) + abs(p[2])
    return size < _LARGEST and flaw < 1e-17
