"""Linear algebra on arrays so small that calling LAPACK would cost more than the work."""

import math

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel

_MOST_SWEEPS = 30


@inline
def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


@inline
def inner(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def add_scaled(target: Array, factor: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel
def cholesky(A: Array) -> Array:
    """The lower triangular L with L Lᵀ = A. It is not finite unless A is positive definite."""
    L = np.zeros(A.shape)
    factorise(A, L)
    return L


@inline
def factorise(A: Array, L: Array) -> None:
    """Write :func:`cholesky` into the lower triangle of L, which may be A itself."""
    for i in range(len(A)):
        for j in range(i + 1):
            rest = A[i, j]
            for k in range(j):
                rest -= L[i, k] * L[j, k]
            L[i, j] = math.sqrt(rest) if i == j else rest / L[j, j]


@inline
def solve_lower(L: Array, x: Array) -> None:
    """Replace x by L⁻¹ x."""
    for i in range(len(L)):
        for k in range(i):
            x[i] -= L[i, k] * x[k]
        x[i] /= L[i, i]


@inline
def solve_upper(L: Array, x: Array) -> None:
    """Replace x by L⁻ᵀ x."""
    for i in range(len(L) - 1, -1, -1):
        x[i] /= L[i, i]
        for k in range(i):
            x[k] -= L[i, k] * x[i]


@kernel
def decompose(A: Array) -> tuple[Array, Array]:
    """Uᵀ and the diagonal of Σ in A = U Σ Vᵀ, in no order. A becomes Σ Vᵀ.

    Jacobi rotations turn pairs of rows until all are orthogonal.
    """
    count = len(A)
    Ut, squares, total = np.zeros((count, count)), np.empty(count), 0.0
    for i in range(count):
        Ut[i, i] = 1.0
        total += inner(A[i], A[i])
    for _ in range(_MOST_SWEEPS):
        for i in range(count):
            squares[i] = inner(A[i], A[i])
        settled = True
        for i in range(count):
            for j in range(i):
                overlap = inner(A[i], A[j])
                if not overlap**2 > 1e-20 * squares[i] * squares[j] + 1e-40 * total**2:
                    continue
                settled, gap = False, 0.5 * (squares[j] - squares[i])
                tangent = overlap / (gap + math.copysign(math.sqrt(gap**2 + overlap**2), gap))
                cosine = 1.0 / math.sqrt(1.0 + tangent**2)
                sine = cosine * tangent
                squares[i] -= tangent * overlap
                squares[j] += tangent * overlap
                _turn_rows(A, i, j, sine, cosine)
                _turn_rows(Ut, i, j, sine, cosine)
        if settled:
            break
    for i in range(count):
        squares[i] = math.sqrt(inner(A[i], A[i]))
    return Ut, squares


@inline
def _turn_rows(A: Array, i: int, j: int, sine: float, cosine: float) -> None:
    for k in range(A.shape[1]):
        A[i, k], A[j, k] = cosine * A[i, k] - sine * A[j, k], sine * A[i, k] + cosine * A[j, k]
