"""The algebra that all compiled kernels share.

Vectors are tuples of three floats and rotations are tuples of three rows, because Numba keeps
tuples in registers and would allocate arrays.
"""

import hashlib
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

Vec: TypeAlias = tuple[float, float, float]
Mat: TypeAlias = tuple[Vec, Vec, Vec]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Everything in fastmath but the promise that no NaN or infinity occurs.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "nsz", "arcp", "reassoc"},
    "error_model": "numpy",
}

ZERO: Vec = (0.0, 0.0, 0.0)
IDENTITY: Mat = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    # Numba watches only a kernel's own file, and would keep old code for what it calls in others.
    compiled._cache._cache_file._source_stamp = _digest_of_kernels()
    return cast(_Function, compiled)


@cache
def _digest_of_kernels() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "kernels" or b"\n@kernel" in source or b"\n@inline" in source:
            digest.update(source)
    return digest.hexdigest()


def inline(function: _Function) -> _Function:
    """A part of a kernel, inlined so that loops over it can be vectorised. Not for Python."""
    compile_part = numba.njit(
        forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
    return cast(_Function, compile_part(function))


@inline
def is_finite(x: float) -> bool:
    """Numba's own tests x - x, which reassociation can fold to 0 when x is a sum."""
    return abs(x) < math.inf


@inline
def vec(a: Any) -> Vec:
    return a[0], a[1], a[2]


@inline
def mat(a: Any) -> Mat:
    return (a[0, 0], a[0, 1], a[0, 2]), (a[1, 0], a[1, 1], a[1, 2]), (a[2, 0], a[2, 1], a[2, 2])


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
