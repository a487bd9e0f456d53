"""Vectors and rotations in three dimensions.

Vectors are tuples of three floats and rotations are tuples of three rows, because Numba keeps
tuples in registers and would allocate arrays.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numba
import numpy as np

from robot_mechanics._kernels.compiling import inline

Vec: TypeAlias = tuple[float, float, float]
Mat: TypeAlias = tuple[Vec, Vec, Vec]

ZERO: Vec = (0.0, 0.0, 0.0)
IDENTITY: Mat = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@inline
def vec(a: Any) -> Vec:
    return a[0], a[1], a[2]


@inline
def mat(a: Any) -> Mat:
    return (a[0, 0], a[0, 1], a[0, 2]), (a[1, 0], a[1, 1], a[1, 2]), (a[2, 0], a[2, 1], a[2, 2])


@inline
def store(array: Any, a: Vec) -> None:
    array[0], array[1], array[2] = a


@inline
def store_rows(array: Any, A: Mat) -> None:
    for row in range(3):
        store(array[row], A[row])


@inline
def last_column(pose: Any) -> Vec:
    return pose[0, 3], pose[1, 3], pose[2, 3]


@inline
def store_pose(pose: Any, R: Mat, origin: Vec) -> None:
    """Fill the first three rows of a pose."""
    for row in range(3):
        pose[row, 0], pose[row, 1], pose[row, 2] = R[row]
        pose[row, 3] = origin[row]


@inline
def add(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(factor: float, a: Vec) -> Vec:
    return factor * a[0], factor * a[1], factor * a[2]


@inline
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def rotate(R: Mat, a: Vec) -> Vec:
    """R a"""
    return dot(R[0], a), dot(R[1], a), dot(R[2], a)


@inline
def unrotate(R: Mat, a: Vec) -> Vec:
    """Rᵀ a"""
    return add(add(scale(a[0], R[0]), scale(a[1], R[1])), scale(a[2], R[2]))


@inline
def compose(A: Mat, B: Mat) -> Mat:
    """A B"""
    return unrotate(B, A[0]), unrotate(B, A[1]), unrotate(B, A[2])


@inline
def transpose(R: Mat) -> Mat:
    return (R[0][0], R[1][0], R[2][0]), (R[0][1], R[1][1], R[2][1]), z_axis(R)


@inline
def z_axis(R: Mat) -> Vec:
    return R[0][2], R[1][2], R[2][2]


@inline
def spin(a: Vec, sine: float, cosine: float) -> Vec:
    """Rz(angle) a"""
    return cosine * a[0] - sine * a[1], sine * a[0] + cosine * a[1], a[2]


@inline
def turn_z(R: Mat, sine: float, cosine: float) -> Mat:
    """R Rz(angle)"""
    return spin(R[0], -sine, cosine), spin(R[1], -sine, cosine), spin(R[2], -sine, cosine)


@inline
def rotation_vector(R: Mat) -> tuple[Vec, float]:
    """log R, and its norm."""
    skew = scale(0.5, (R[2][1] - R[1][2], R[0][2] - R[2][0], R[1][0] - R[0][1]))
    square, cosine = dot(skew, skew), 0.5 * (R[0][0] + R[1][1] + R[2][2] - 1)
    sine = math.sqrt(square)
    if square < 1e-4 and cosine > 0:
        ratio = 1 + square * (1 / 6 + square * (3 / 40 + square * (15 / 336)))  # asin(x) / x
        return scale(ratio, skew), ratio * sine
    angle = math.atan2(sine, cosine)
    if sine < 1e-7:
        # Half a turn: every row of R + I is along the axis.
        k = 0 if R[0][0] > -0.5 else 1 if R[1][1] > -0.5 else 2
        skew = add(R[k], IDENTITY[k])
        sine = math.sqrt(dot(skew, skew))
    return scale(angle / sine, skew), angle


_PI_HIGH, _PI_LOW = 3.1415926218032837, 3.178650954705639e-08
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1))


def _sincos(angle: float) -> tuple[float, float]:
    """Sine and cosine to 1e-15 for angles below 1e8, free of branches and library calls."""
    half_turns = np.rint(angle * (1 / math.pi))
    x = angle - half_turns * _PI_HIGH - half_turns * _PI_LOW
    sign = 1.0 - 2.0 * (half_turns - 2.0 * np.floor(0.5 * half_turns))
    square = x * x
    sine = cosine = 0.0
    for k in range(len(_SINE)):
        sine = sine * square + _SINE[k]
        cosine = cosine * square + _COSINE[k]
    return sign * x * sine, sign * cosine


# Reassociation would merge the two parts of π and lose their precision.
sincos = cast(
    Callable[[float], tuple[float, float]],
    numba.njit(forceinline=True, fastmath={"contract"}, error_model="numpy")(_sincos),
)
