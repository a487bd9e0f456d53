"""Central differences, as an independent reference for derivatives."""

import numpy as np

STEP = 1e-6


def rate(function, q, v):
    """The time derivative of function(q) while q moves at v."""
    return (np.asarray(function(q + STEP * v)) - function(q - STEP * v)) / (2 * STEP)


def gradient(function, q):
    """The derivatives by each entry of q, along a new last axis."""
    return np.stack([rate(function, q, unit) for unit in np.eye(len(q))], axis=-1)


def pose_rate(pose, q, v):
    """The twist of a function that gives a 4x4 pose."""
    change = rate(pose, q, v)
    spin = change[:3, :3] @ pose(q)[:3, :3].T
    return np.r_[change[:3, 3], spin[2, 1], spin[0, 2], spin[1, 0]]
