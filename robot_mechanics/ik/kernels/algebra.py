"""Tuple algebra that only IK needs. An `Angle` is a sine and a cosine."""

import math
from typing import Any, TypeAlias

import numpy as np

from robot_mechanics._kernels.compiling import inline
from robot_mechanics._kernels.vectors import Mat, Vec, add, cross, dot, scale

Angle: TypeAlias = tuple[float, float]
Factors: TypeAlias = tuple[Vec, Vec]

TURN = 2 * math.pi
# Numba would branch on the index into a tuple this long.
_ARCTANGENT = np.array([(-1) ** k / (2 * k + 1) for k in range(18, -1, -1)])


@inline
def copy(source: Any, destination: Any, count: int) -> None:
    for k in range(count):
        destination[k] = source[k]


@inline
def scaled(factor: float, A: Mat) -> Mat:
    return scale(factor, A[0]), scale(factor, A[1]), scale(factor, A[2])


@inline
def add_outer(A: Mat, a: Vec, b: Vec) -> Mat:
    """A + a bᵀ"""
    return add(A[0], scale(a[0], b)), add(A[1], scale(a[1], b)), add(A[2], scale(a[2], b))


@inline
def factorise(A: Mat) -> Factors:
    """A = L D Lᵀ, from A's lower triangle: the entries of L below its diagonal, and 1 / D."""
    d0 = 1 / A[0][0]
    l10, l20 = A[1][0] * d0, A[2][0] * d0
    d1 = 1 / (A[1][1] - l10 * A[1][0])
    rest = A[2][1] - l20 * A[1][0]
    l21 = rest * d1
    return (l10, l20, l21), (d0, d1, 1 / (A[2][2] - l20 * A[2][0] - l21 * rest))


@inline
def forward(factors: Factors, b: Vec) -> Vec:
    """L⁻¹ b"""
    l10, l20, l21 = factors[0]
    y1 = b[1] - l10 * b[0]
    return b[0], y1, b[2] - l20 * b[0] - l21 * y1


@inline
def backward(factors: Factors, y: Vec) -> Vec:
    """L⁻ᵀ D⁻¹ y"""
    (l10, l20, l21), d = factors
    x2 = y[2] * d[2]
    x1 = y[1] * d[1] - l21 * x2
    return y[0] * d[0] - l10 * x1 - l20 * x2, x1, x2


@inline
def turn(axis: Vec, angle: Angle, a: Vec) -> Vec:
    """`a` rotated about a unit axis."""
    sine, cosine = angle
    along = scale(dot(axis, a) * (1 - cosine), axis)
    return add(add(scale(cosine, a), scale(sine, cross(axis, a))), along)


@inline
def unturn(axis: Vec, angle: Angle, a: Vec) -> Vec:
    return turn(axis, (-angle[0], angle[1]), a)


@inline
def radians(angle: Angle) -> float:
    """atan2 to 1e-15, without a library call, so that a loop over it is vectorised."""
    sine, cosine = angle
    small, large = min(abs(sine), abs(cosine)), max(abs(sine), abs(cosine))
    # Measured from the nearest axis or diagonal, the tangent is at most tan(π/8).
    diagonal = 1.0 if small > (math.sqrt(2) - 1) * large else 0.0
    tangent = (small - diagonal * large) / (large + diagonal * small)
    series = 0.0
    for k in range(len(_ARCTANGENT)):
        series = series * (tangent * tangent) + _ARCTANGENT[k]
    size = diagonal * math.pi / 4 + tangent * series
    size = math.pi / 2 - size if abs(sine) > abs(cosine) else size
    return math.copysign(math.pi - size if cosine < 0 else size, sine)


@inline
def nearest_turn(angle: float, near: float, lower: float, upper: float) -> float:
    """`angle` plus whole turns: nearest to `near` within the bounds, or else to the bounds."""
    angle += TURN * np.rint((near - angle) * (1 / TURN))
    if angle - upper > max(lower - (angle - TURN), 1e-9):
        return angle - TURN
    if lower - angle > max(angle + TURN - upper, 1e-9):
        return angle + TURN
    return angle
