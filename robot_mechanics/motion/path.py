"""The curve through a list of waypoints, apart from its timing."""

from __future__ import annotations

from functools import cache
from math import comb
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, matrix
from robot_mechanics.errors import InputError
from robot_mechanics.motion.trajectory import Trajectory, hermite

if TYPE_CHECKING:
    from robot_mechanics.model import Robot

MAX_WAYPOINTS = 10_000
MAX_TRAVEL = 10_000.0  # rad or m along the path
_SAME_WAYPOINT = 1e-4  # rad or m; the direction between closer waypoints is mostly noise
_ROUNDING = 1e-9  # rad or m


class JointPath:
    """The natural cubic spline q(s) through waypoints, bent to stay inside the joint limits.

    ``s`` is the distance in joint space along the straight lines between the waypoints.
    """

    def __init__(self, robot: Robot, waypoints: ArrayLike, name: str = "path") -> None:
        rows = matrix(waypoints, robot.dof, name)
        if not 1 <= len(rows) <= MAX_WAYPOINTS:
            raise InputError(f"{name} must have 1 to {MAX_WAYPOINTS} waypoints, not {len(rows)}")
        # A measured start may lie past a limit, and the arm must be able to leave it.
        self.lower = np.minimum(robot.limits.lower, rows[0])
        self.upper = np.maximum(robot.limits.upper, rows[0])
        outside = (rows < self.lower - _ROUNDING) | (rows > self.upper + _ROUNDING)
        if outside.any():
            row, joint = np.argwhere(outside)[0]
            raise InputError(
                f"{'the goal' if row == len(rows) - 1 else f'waypoint {row}'} puts "
                f"{robot.joint_names[joint]} at {rows[row, joint]:.6g}, outside its limits "
                f"{robot.limits.lower[joint]:.6g} to {robot.limits.upper[joint]:.6g}"
            )
        rows = _distinct(rows)
        chords = np.linalg.norm(np.diff(rows, axis=0), axis=1)
        self.distances = np.concatenate([[0.0], np.cumsum(chords)])
        self.length = float(self.distances[-1])
        if self.length > MAX_TRAVEL:
            raise InputError(f"{name} is {self.length:.3g} rad long; the most is {MAX_TRAVEL:g}")
        self.curve = self.interpolate(self.distances, _spline_knots(self.distances, rows))

    def interpolate(self, breaks: Array, knots: Array) -> Trajectory:
        """Hermite pieces through ``knots``, flattened wherever a joint would pass a limit."""
        knots = knots.copy()
        knots[:, 0] = np.clip(knots[:, 0], self.lower, self.upper)
        attempt = 0
        while True:
            curve = hermite(breaks, knots)
            hull = _hull(curve)
            past = ((hull < self.lower - _ROUNDING) | (hull > self.upper + _ROUNDING)).any(axis=1)
            at_fault = np.pad(past, ((1, 0), (0, 0))) | np.pad(past, ((0, 1), (0, 0)))
            if not past.any():
                return curve
            # With no derivatives at either end a piece is monotonic, so this ends.
            knots[:, 1:] *= np.where(at_fault, 0.6 if attempt < 8 else 0.0, 1.0)[:, None]
            attempt += 1

    def along(self, progress: Array) -> Array:
        """Rows q, q', ... (N, r, dof) for rows s, s', ... (N, r), by the chain rule; r <= 5."""
        rows = self.curve.sample(np.clip(progress[:, 0], 0.0, self.length), progress.shape[1] - 1)
        return chain_rule(rows, progress)


def chain_rule(outer: Array, inner: Array) -> Array:
    """Derivatives of f(s(t)) from rows f, f', ... (N, r, dof) and s, s', ... (N, r); r <= 5."""
    count = inner.shape[1]
    _, s1, s2, s3, s4 = np.pad(inner, ((0, 0), (0, 5 - count))).T[:, :, None]
    f0, f1, f2, f3, f4 = np.pad(outer, ((0, 0), (0, 5 - count), (0, 0))).swapaxes(0, 1)
    rows = [
        f0,
        f1 * s1,
        f1 * s2 + f2 * s1**2,
        f1 * s3 + 3 * f2 * s1 * s2 + f3 * s1**3,
        f1 * s4 + f2 * (4 * s1 * s3 + 3 * s2**2) + 6 * f3 * s1**2 * s2 + f4 * s1**4,
    ]
    return np.stack(rows[:count], axis=1)


def _distinct(rows: Array) -> Array:
    """Drop waypoints that repeat their predecessor. The start and the goal stay exact."""
    kept = [rows[0]]
    for row in rows[1:-1]:
        if np.abs(row - kept[-1]).max() > _SAME_WAYPOINT:
            kept.append(row)
    while len(kept) > 1 and np.abs(rows[-1] - kept[-1]).max() <= _SAME_WAYPOINT:
        kept.pop()
    if np.abs(rows[-1] - kept[-1]).max() > _ROUNDING:
        kept.append(rows[-1])
    return np.array(kept)


def _spline_knots(distances: Array, rows: Array) -> Array:
    if len(rows) <= 2:
        slope = (rows[-1] - rows[0]) / (distances[-1] or 1.0)
        return np.stack([rows, np.broadcast_to(slope, rows.shape), np.zeros_like(rows)], axis=1)
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(distances, rows, bc_type="natural")
    return np.stack([rows, spline(distances, 1), spline(distances, 2)], axis=1)


def _hull(curve: Trajectory) -> Array:
    """Values (pieces, m, dof) whose range contains each piece's range, and little more."""
    powers = np.diff(curve._breaks)[:, None, None] ** np.arange(curve._degree + 1)[:, None]
    return _bezier_matrix(curve._degree) @ (curve._coefficients * powers)


@cache
def _bezier_matrix(degree: int, parts: int = 8) -> Array:
    """From power coefficients on 0..1 to the Bezier points of each of ``parts`` equal parts."""
    span = range(degree + 1)
    to_bezier = np.array([[comb(i, k) / comb(degree, k) for k in span] for i in span])
    shifts = [
        [[comb(p, k) * part ** max(p - k, 0) / parts**p for p in span] for k in span]
        for part in range(parts)
    ]
    return np.concatenate(to_bezier @ np.array(shifts))
