"""One step after a moving goal, with no restart and no wrap."""

import math

from robot_mechanics._kernels.compiling import merged
from robot_mechanics.ik.kernels.algebra import copy
from robot_mechanics.ik.kernels.descent import LEAST_DAMPING, settle
from robot_mechanics.ik.kernels.residual import differentiate, measure
from robot_mechanics.ik.kernels.search import JOINT_LIMITS, SINGULAR, SOLVED, STEP_LIMIT
from robot_mechanics.ik.kernels.step import advance, least_squares_step, longest
from robot_mechanics.ik.kernels.workspace import Workspace

# Spare joints steer away from a limit that is nearer than this share of the joint's range, with
# up to _PACE times the travel that the goal itself needed.
_NEAR_LIMIT = 0.2
_PACE = 2.0
_FULL_PACE = 0.002


@merged
def track(w: Workspace) -> int:
    """Settle within `w.max_step` of the seed, and say what is in the way."""
    for joint in range(w.dof):
        # A joint that starts beyond a limit comes back at the allowed pace.
        low, high = w.seed[joint] - w.max_step[joint], w.seed[joint] + w.max_step[joint]
        w.lower[joint] = min(max(w.lower[joint], low), high)
        w.upper[joint] = min(max(w.upper[joint], low), high)
        w.q[joint] = min(max(w.q[joint], low), high)
    w.attempts = 1
    settle(w)
    if w.within:
        _steer_from_limits(w)
    status = SOLVED if w.within else SINGULAR
    for joint in range(w.dof):
        position, lower, upper = w.q[joint], w.lower_limit[joint], w.upper_limit[joint]
        if not lower <= position <= upper:
            return JOINT_LIMITS
        if status != SOLVED and w.moves[joint]:
            if not lower < position < upper:
                status = JOINT_LIMITS
            elif status == SINGULAR and not w.lower[joint] < position < w.upper[joint]:
                status = STEP_LIMIT
    return status


@merged
def _steer_from_limits(w: Workspace) -> None:
    """Least travel alone would let a redundant arm drift into a limit, and get stuck there."""
    travel = urge = 0.0
    for joint in range(w.dof):
        travel = max(travel, abs(w.q[joint] - w.seed[joint]))
        span = w.upper_limit[joint] - w.lower_limit[joint]
        share = (w.q[joint] - w.lower_limit[joint]) / span if 0 < span < math.inf else 0.5
        inside = min(max(share, _NEAR_LIMIT), 1 - _NEAR_LIMIT)
        w.bias[joint], w.mobility[joint] = (inside - share) * w.moves[joint], 1.0
        urge += abs(w.bias[joint])
    if urge == 0 or travel == 0:
        return
    differentiate(w)
    least_squares_step(w, LEAST_DAMPING)
    size = longest(w)
    if size > 1e-7:
        copy(w.q, w.before_posture, w.dof)
        advance(w, min(_PACE * travel / (size + _FULL_PACE), 1.0))
        settle(w)
        if not w.within:
            copy(w.before_posture, w.q, w.dof)
            measure(w)
