"""Rigid motions fitted to points, and points that move as one body."""

from __future__ import annotations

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


def rigid_groups(tracks: Array, noise: float) -> list[list[int]]:
    """Groups of (samples, points, 3) tracks whose distances vary no more than noise explains.

    Larger groups come first. A point on a joint's axis fits two bodies and goes to the larger.
    """
    samples, count, _ = tracks.shape
    variation = np.array(
        [np.linalg.norm(tracks - tracks[:, [i]], axis=2).std(axis=0) for i in range(count)]
    )
    # A distance has sqrt(2) times a coordinate's noise, and its estimate scatters by 1 / sqrt(2 N).
    linked = variation <= np.sqrt(2.0) * noise * (1.3 + 4.0 / np.sqrt(2.0 * samples))
    groups, left = [], list(range(count))
    while left:
        grown = [_grow(seed, left, linked, variation) for seed in left]
        group = max(grown, key=lambda g: (len(g), -variation[np.ix_(g, g)].sum()))
        groups.append(sorted(group))
        left = [point for point in left if point not in group]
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
