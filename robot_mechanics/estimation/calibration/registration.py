"""The measuring device's frame and the marker's place, found without a first guess.

Once the device's rotation is fixed, everything else is linear. So the error is a quadratic form in
that rotation, cheap enough to search over all rotations. Outliers are kept out by solving many
small subsets, and taking the one with the least median error.
"""

from __future__ import annotations

import numpy as np

from robot_mechanics._checks import Array, Indices
from robot_mechanics.estimation.least_squares import triangular_factor
from robot_mechanics.estimation.rigid import nearest_rotation, rotation_matrices

_SUBSETS, _SUBSET_SIZE = 40, 5
_MOST_ROWS = 200
_ROTATIONS = 1000
_SEARCH_RADII = (0.3, 0.1, 0.03, 0.01, 0.003)  # rad


def register(links: Array, measured: Array, length: float) -> tuple[Array, Array]:
    """The base in the device's frame and the marker in its link, both 4x4.

    ``links`` are the link's poses (N, 4, 4) in the base. ``length`` (m) weighs angles.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(links))[:_MOST_ROWS]
    turned, linear = _equations(links[rows], measured[rows], length)
    vectors = rng.normal(size=(_ROTATIONS, 3))
    everywhere = nearest_rotation(rng.normal(size=(_ROTATIONS, 3, 3)))
    nearby = (rotation_matrices(r * vectors[:100]) for r in _SEARCH_RADII)
    searches = [np.concatenate([[np.eye(3)], each]) for each in (everywhere, *nearby)]

    def solve(subset: Indices) -> tuple[Array, Array, Array]:
        A, B = np.concatenate(turned[subset]), np.concatenate(linear[subset])
        rest = np.linalg.lstsq(B, A, rcond=1e-6)[0]
        form, best = triangular_factor(A - B @ rest), np.eye(3)
        for search in searches:
            # Turning the form once is quicker than turning every option.
            seen = (best.T @ form[:, :9].reshape(-1, 3, 3)).reshape(-1, 9)
            costs = np.square(seen @ search.reshape(-1, 9).T + form[:, 9:]).sum(axis=0)
            best = best @ search[np.argmin(costs)]
        x = np.append(best, 1.0)
        return best, rest @ x, np.linalg.norm(turned @ x - linear @ (rest @ x), axis=1)

    subsets = [rng.permutation(len(rows))[:_SUBSET_SIZE] for _ in range(_SUBSETS)]
    errors = min((solve(each)[2] for each in [np.arange(len(rows)), *subsets]), key=np.median)
    rotation, rest, _ = solve(np.flatnonzero(errors <= 5.0 * np.median(errors)))
    device, marker = np.eye(4), np.eye(4)
    device[:3, :3], device[:3, 3], marker[:3, 3] = rotation.T, rotation.T @ rest[:3], rest[3:6]
    if measured.ndim == 3:
        marker[:3, :3] = nearest_rotation(rest[6:].reshape(3, 3))
    return device, marker


def _equations(links: Array, measured: Array, length: float) -> tuple[Array, Array]:
    """A and B, by posture, of ``A [S, 1] = B [t, m, M]``, with matrices written row by row.

    They say ``S p - p_link = t + R_link m`` and ``S R = R_link M``, where p and R are measured, S
    undoes the device's rotation, and m and M are the marker's position and rotation.
    """
    eye, poses = np.eye(3), measured.ndim == 3
    A, B = np.zeros((len(links), 12, 10)), np.zeros((len(links), 12, 15))
    A[:, :3, :9] = np.kron(eye, (measured[:, :3, 3] if poses else measured)[:, None])
    A[:, :3, 9], B[:, :3, :3], B[:, :3, 3:6] = -links[:, :3, 3], eye, links[:, :3, :3]
    if not poses:
        return A[:, :3], B[:, :3, :6]
    A[:, 3:, :9] = 0.1 * length * np.kron(eye, measured[:, :3, :3].swapaxes(1, 2))
    B[:, 3:, 6:] = 0.1 * length * np.kron(links[:, :3, :3], eye)
    return A, B
