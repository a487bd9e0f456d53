"""The fastest speed profile under linear and square-root constraints, by an interior point method.

The unknown is the squared speed x(u) = (du/dt)^2 along a path parameter u, a cubic B-spline.
The time, the integral of x^(-1/2) du, is minimised while at every collocation point

    slack = constant + linear . (x, x', x'') + over_speed / sqrt(x) - drag * sqrt(x) > 0.

With ``over_speed`` and ``drag`` never negative, each slack is convex in x. It then lies above its
linearisation, so every iterate is feasible and no line search is needed. The feasible set is not
convex, so the optimum is a local one. Each Newton step is one banded solve: the cost is linear in
the number of points.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from robot_mechanics._checks import Array

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

_SUPPORT = 4  # B-spline coefficients that reach into one interval
_GAP = 1e-3  # duality gap to stop at, as a fraction of the duration
_MAX_ITERATIONS = 150
_TO_BOUNDARY = 0.98
_PATIENCE = 10.0  # the least duality gap to aim for, over the gain that the last step promised


@dataclass(frozen=True)
class Constraints:
    """Arrays (points, rows); ``linear`` is (points, 3, rows)."""

    constant: Array
    linear: Array
    over_speed: Array
    drag: Array

    def slack(self, x: Array) -> Array:
        """For rows (x, x', x''), one for each point."""
        speed = np.sqrt(x[:, :1])
        linear = (x[:, None] @ self.linear)[:, 0]
        return self.constant + linear + self.over_speed / speed - self.drag * speed

    def gradient(self, x: Array) -> Array:
        """The derivative of the slack by (x, x', x'')."""
        speed = np.sqrt(x[:, :1])
        gradient = self.linear.copy()
        gradient[:, 0] -= self.over_speed * (0.5 / speed**3) + self.drag * (0.5 / speed)
        return gradient


def fastest_profile(grid: Array, points: Array, constraints: Constraints) -> BSpline:
    """Solve for x(u) with knots ``grid``. ``points`` is (intervals, m), evenly spaced in each.

    A low enough constant speed must be feasible.
    """
    from scipy.interpolate import BSpline
    from scipy.linalg import solveh_banded

    knots = np.pad(grid, _SUPPORT - 1, mode="edge")
    size = len(grid) + _SUPPORT - 2
    columns = np.repeat(np.arange(len(points)), points.shape[1])[:, None] + np.arange(_SUPPORT)
    # Coefficients four apart never overlap, so four splines give every basis function.
    combs = BSpline(knots, np.eye(_SUPPORT)[np.arange(size) % _SUPPORT], _SUPPORT - 1)
    basis = np.stack([combs(points.ravel(), order) for order in range(3)], axis=1)
    basis = np.take_along_axis(basis, columns[:, None] % _SUPPORT, axis=2)
    weights = np.repeat(np.diff(grid) / points.shape[1], points.shape[1])
    lower, upper = np.tril_indices(_SUPPORT)
    bands = ((lower - upper) * size + columns[:, upper]).ravel()

    def at_points(coefficients: Array) -> Array:
        return (basis @ coefficients[columns, None])[:, :, 0]

    coefficients = np.full(size, 1e4)
    while (constraints.slack(at_points(2 * coefficients)) <= 0.0).any():
        coefficients /= 4
    x = at_points(coefficients)
    slack = constraints.slack(x)
    dual = (weights @ x[:, 0] ** -0.5) / slack.size / slack
    centring, promised = 0.5, 0.0
    for _ in range(_MAX_ITERATIONS):
        duration, gap = weights @ x[:, 0] ** -0.5, np.vdot(slack, dual)
        # While a step still promises much, a lower barrier would jam the iterate at a constraint.
        barrier = max(centring * gap, min(_PATIENCE * promised, gap), 0.5 * _GAP * duration)
        barrier /= slack.size
        gradient = constraints.gradient(x)
        stiffness, push = dual / slack, barrier / slack
        hessian = (gradient * stiffness[:, None]) @ gradient.swapaxes(1, 2)
        hessian[:, 0, 0] += 0.75 * weights * x[:, 0] ** -2.5
        descent = gradient @ push[:, :, None]
        descent[:, 0, 0] += 0.5 * weights * x[:, 0] ** -1.5
        blocks = (basis.swapaxes(1, 2) @ hessian @ basis)[:, lower, upper]
        banded = np.bincount(bands, blocks.ravel(), _SUPPORT * size).reshape(_SUPPORT, size)
        banded[0] *= 1.0 + 1e-13  # keeps rounding from breaking the Cholesky factorisation
        right = np.bincount(columns.ravel(), (basis.swapaxes(1, 2) @ descent).ravel(), size)
        step = solveh_banded(banded, right, lower=True, check_finite=False)
        promised = step @ right
        if gap < _GAP * duration and promised < 0.1 * _GAP * duration:
            break
        slack_step = (at_points(step)[:, None] @ gradient)[:, 0]
        dual_step = push - dual - stiffness * slack_step
        # Positive coefficients keep x positive between the points too.
        length = min(_step_length(slack, slack_step), _step_length(coefficients, step))
        coefficients = coefficients + length * step
        dual = dual + _step_length(dual, dual_step) * dual_step
        x = at_points(coefficients)
        slack = constraints.slack(x)
        centring = max(0.1, (1.0 - length) ** 2)
    return BSpline(knots, coefficients, _SUPPORT - 1)


def _step_length(value: Array, step: Array) -> float:
    """The longest step, up to 1, that leaves ``value`` positive."""
    return _TO_BOUNDARY / max(-float((step / value).min()), _TO_BOUNDARY)
