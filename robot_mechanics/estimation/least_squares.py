"""Reductions of tall matrices that the fits share."""

import numpy as np

from robot_mechanics._checks import Array, Indices


def triangular_factor(A: Array) -> Array:
    """R with RᵀR = AᵀA, which stands for a tall A in least squares."""
    return np.asarray(np.linalg.qr(A, mode="r"))


def independent_columns(Y: Array, tolerance: float = 1e-7) -> tuple[Indices, Array]:
    """Independent columns, earliest first, and the matrix K of ``Y π = Y[:, columns] K π``."""
    stacked = triangular_factor(Y.reshape(-1, Y.shape[-1]))
    norms = np.linalg.norm(stacked, axis=0)
    basis, columns = np.empty((len(stacked), 0)), []
    for column in np.flatnonzero(norms > tolerance * norms.max()):
        rest = stacked[:, column] / norms[column]
        for _ in range(2):  # Once leaves rounding errors that look like rank.
            rest = rest - basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > tolerance:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            columns.append(column)
    combination = np.linalg.lstsq(stacked[:, columns], stacked, rcond=None)[0]
    return np.array(columns), np.where(np.abs(combination) > 1e-7, combination, 0.0)
