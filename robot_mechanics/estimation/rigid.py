"""Rigid motions fitted to points, and points that move as one body."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from robot_mechanics._checks import Array


def align(source: Array, target: Array) -> tuple[Array, Array]:
    """Rotation and translation that take ``source`` nearest to ``target`` (Kabsch's method).

    Both are (..., points, 3); leading axes give several fits at once.
    """
    source_centre, target_centre = source.mean(axis=-2), target.mean(axis=-2)
    spread = np.swapaxes(target - target_centre[..., None, :], -1, -2)
    rotation = nearest_rotation(spread @ (source - source_centre[..., None, :]))
    return rotation, target_centre - (rotation @ source_centre[..., None])[..., 0]


def nearest_rotation(matrix: Array) -> Array:
    """The rotation closest to each (..., 3, 3) matrix."""
    left, _, right = np.linalg.svd(matrix)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def rotation_vectors(rotations: Array) -> Array:
    """Axis times angle (rad) of each (N, 3, 3) rotation."""
    from scipy.spatial.transform import Rotation

    return np.array(Rotation.from_matrix(rotations).as_rotvec())


def rotation_matrices(vectors: Array) -> Array:
    """The inverse of ``rotation_vectors``."""
    from scipy.spatial.transform import Rotation

    return np.array(Rotation.from_rotvec(vectors).as_matrix())


def rigid_groups(tracks: Array, modes: Array, noise: float) -> list[list[int]]:
    """Groups of (samples, points, 3) tracks whose distances vary no more than noise explains.

    ``modes`` are orthonormal time courses (samples, k) that hold the motion. Little noise falls on
    them, so they decide between bodies for a point that fits several. Larger groups come first.
    """
    samples, count, _ = tracks.shape
    variation, trend = np.empty((2, count, count))
    for i in range(count):
        distances = np.linalg.norm(tracks - tracks[:, [i]], axis=2)
        variation[i] = distances.std(axis=0)
        trend[i] = np.linalg.norm(modes.T @ (distances - distances.mean(axis=0)), axis=0)
    # A distance has sqrt(2) times a coordinate's noise, and its estimate scatters by 1 / sqrt(2 N).
    linked = variation <= np.sqrt(2.0) * noise * (1.3 + 4.0 / np.sqrt(2.0 * samples))
    firm = linked & (trend <= np.sqrt(2.0) * noise * (np.sqrt(modes.shape[1]) + 4.0))
    groups, left = [], list(range(count))
    while left:
        grown = [_grow(seed, left, firm, trend) for seed in left]
        groups.append(max(grown, key=lambda g: (len(g), -trend[np.ix_(g, g)].sum())))
        left = [point for point in left if point not in groups[-1]]
    return sorted(map(sorted, _merge(groups, linked, trend)), key=len, reverse=True)


def _merge(groups: list[list[int]], linked: Array, trend: Array) -> list[list[int]]:
    """Join groups that drift against each other by less than noise, as a real tracker's do."""
    while options := [
        (trend[np.ix_(a, b)].max(), a, b)
        for a, b in combinations(groups, 2)
        if linked[np.ix_(a, b)].all()
    ]:
        _, a, b = min(options)
        groups = [a + b, *(group for group in groups if group not in (a, b))]
    return groups


def _grow(seed: int, points: list[int], linked: Array, variation: Array) -> list[int]:
    """A clique around ``seed``, always adding the point that fits its members best."""
    group, options = [seed], np.array([p for p in points if p != seed and linked[seed, p]], int)
    worst = variation[seed]
    while len(options):
        best = int(options[np.argmin(worst[options])])
        group.append(best)
        worst = np.maximum(worst, variation[best])
        options = options[linked[best, options] & (options != best)]
    return group
