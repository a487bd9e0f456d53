"""Finite ranges to draw joint positions from."""

import numpy as np

from robot_mechanics._checks import Array


def sampling_range(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The limits, or a range of 2π where one or both are missing."""
    low = np.where(np.isfinite(lower), lower, np.minimum(upper - 2 * np.pi, -np.pi))
    return low, np.where(np.isfinite(upper), upper, low + 2 * np.pi)
