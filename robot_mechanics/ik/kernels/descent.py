"""Local iterations from `w.q`: a bold one, a careful one, and the posture."""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics.ik.kernels.algebra import TURN, copy, nearest_turn
from robot_mechanics.ik.kernels.residual import differentiate, measure
from robot_mechanics.ik.kernels.step import advance, bounded_step, least_squares_step, longest
from robot_mechanics.ik.kernels.workspace import Workspace

# Squared errors. Below EXACT, more steps gain nothing; below CLOSE, a slow descent is a
# solution near a singularity rather than a local minimum.
EXACT = 1e-18
_CLOSE = 1e-4
_DAMPING = 0.05
LEAST_DAMPING = 1e-13
_LONGEST_STEP = 1.5
_SLOW = 0.8
_MOST_STEPS = 100
_LONGEST_POSTURE_STEP = 0.5
_POSTURE_TOLERANCE = 1e-5
_LEAST_WEIGHT = 1e-3


@routine
def descend(w: Workspace, patience: int, wrap: bool) -> float:
    """Levenberg-Marquardt that takes every step, and gives up after `patience` slow ones.

    With `wrap`, a joint that passes a limit may come back in by the other, a turn away.
    Returns the squared error.
    """
    cost, slow = measure(w), 0.0
    for _ in range(_MOST_STEPS):
        if w.within or slow >= patience:
            break
        w.iterations += 1
        differentiate(w)
        for joint in range(w.dof):
            pinned = _is_pinned(w, joint, wrap)
            w.bias[joint], w.mobility[joint] = 0.0, 0.0 if pinned else w.natural_mobility[joint]
        least_squares_step(w, _DAMPING * cost + LEAST_DAMPING)
        share = min(1.0, _LONGEST_STEP / longest(w))
        for joint in range(w.dof):
            position, lower, upper = w.q[joint], w.lower[joint], w.upper[joint]
            position += share * w.step[joint]
            if wrap and w.periodic[joint] and not lower <= position <= upper:
                position = nearest_turn(position, w.q[joint], lower, upper)
            w.q[joint] = min(max(position, lower), upper)
        previous, cost = cost, measure(w)
        if not cost < _SLOW * previous:
            slow += 0.25 if cost < _CLOSE else 1.0
    return cost


@inline
def _is_pinned(w: Workspace, joint: int, wrap: bool) -> bool:
    """Whether the joint is at a limit, and the error pulls it further."""
    lower, upper = w.lower[joint], w.upper[joint]
    if lower < w.q[joint] < upper or (wrap and w.periodic[joint] and upper - lower >= TURN):
        return False
    pull = 0.0
    for row in range(6 * w.goals):
        pull += w.columns[joint, row] * w.error[row]
    return bool(w.q[joint] >= upper if pull > 0 else w.q[joint] <= lower)


@routine
def settle(w: Workspace) -> float:
    """Levenberg-Marquardt that takes only improving steps, until the error is nil or least.

    It never wraps, and returns the squared error.
    """
    cost, caution = measure(w), _DAMPING
    for _ in range(_MOST_STEPS):
        if (w.within and cost < EXACT) or caution > 1e12:
            break
        w.iterations += 1
        differentiate(w)
        for joint in range(w.dof):
            w.bias[joint], w.mobility[joint] = 0.0, w.natural_mobility[joint]
            w.before_step[joint] = w.q[joint]
        bounded_step(w, caution * cost + LEAST_DAMPING)
        size = longest(w)
        advance(w, min(1.0, _LONGEST_STEP / size))
        was_within = w.within
        trial = measure(w)
        if trial < cost and (w.within or not was_within):
            gain, cost, caution = 1 - trial / cost, trial, max(caution / 3, _DAMPING)
            if gain < (0.1 if w.within else 1e-7):
                break
        else:
            copy(w.before_step, w.q, w.dof)
            measure(w)
            if w.within or size < 1e-9:
                break
            caution *= 10
    return cost


@routine
def approach_posture(w: Workspace) -> None:
    """From a solution, minimise Σ weight (q - posture)² over the solutions around it.

    Each step goes along the null space and is then settled back onto the goal, so the pose
    loses nothing. A parabola through the last step gives the length of the next.
    """
    for joint in range(w.dof):
        if w.periodic[joint] and w.upper_limit[joint] - w.lower_limit[joint] == math.inf:
            w.posture[joint] = nearest_turn(w.posture[joint], w.q[joint], -math.inf, math.inf)
        if w.weight[joint] > 0 and not w.moves[joint]:
            w.q[joint] = min(max(w.posture[joint], w.lower[joint]), w.upper[joint])
    settle(w)
    cost, gain = _posture_cost(w), 1.0
    for _ in range(_MOST_STEPS):
        differentiate(w)
        for joint in range(w.dof):
            weight = w.weight[joint] * w.moves[joint]
            stiffness = max(weight, _LEAST_WEIGHT)
            w.mobility[joint] = _LEAST_WEIGHT / stiffness
            w.bias[joint] = gain * weight / stiffness * (w.posture[joint] - w.q[joint])
            w.before_posture[joint] = w.q[joint]
        bounded_step(w, LEAST_DAMPING)
        size = longest(w)
        if not size > _POSTURE_TOLERANCE:
            return
        share, slope = min(1.0, _LONGEST_POSTURE_STEP / size), 0.0
        for joint in range(w.dof):
            slope += 2 * w.weight[joint] * (w.q[joint] - w.posture[joint]) * share * w.step[joint]
        advance(w, share)
        settle(w)
        trial = _posture_cost(w)
        if w.within and trial < cost:
            curvature = max(trial - cost - slope, 1e-300)
            gain *= share * min(max(-slope / (2 * curvature), 0.3), 3.0)
            cost = trial
        else:
            copy(w.before_posture, w.q, w.dof)
            measure(w)
            gain *= 0.3 * share
            if gain < 1e-6:
                return


@inline
def _posture_cost(w: Workspace) -> float:
    cost = 0.0
    for joint in range(w.dof):
        cost += w.weight[joint] * (w.q[joint] - w.posture[joint]) ** 2
    return cost
