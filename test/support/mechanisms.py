"""Tracked points of made-up mechanisms, built without the package."""

import numpy as np
from scipy.spatial.transform import Rotation

NOISE = 0.5e-3


def joint_motion(rng, joints, amplitude, samples, smooth):
    if not smooth:
        return rng.uniform(-amplitude, amplitude, (samples, joints))
    time = np.linspace(0.0, 30.0, samples)[:, None]
    rates = np.array([0.13, 0.21, 0.34, 0.47])[rng.permutation(4)[:joints]]
    return amplitude * np.sin(2 * np.pi * rates * time + rng.uniform(0, 6, joints))


def chain(rng, q, *, markers=4, planar=False, sliding=(), ground=0, noise=NOISE):
    """A serial chain with 0.3 m links, and ``markers`` points within 8 cm of each link's middle."""
    rotation, origin = Rotation.identity(len(q)), np.zeros((len(q), 3))
    tracks = [origin + point for point in rng.uniform(-0.1, 0.1, (ground, 3))]
    for joint, values in enumerate(q.T):
        axis = np.array([0.0, 0.0, 1.0]) if planar else Rotation.random(None, rng).apply([0, 0, 1])
        link = np.cross(axis, rng.normal(size=3))
        link *= 0.3 / np.linalg.norm(link)
        if joint in sliding:
            origin = origin + rotation.apply(0.2 * values[:, None] * axis)
        else:
            rotation = rotation * Rotation.from_rotvec(values[:, None] * axis)
        for point in link / 2 + rng.uniform(-0.08, 0.08, (markers, 3)):
            tracks.append(origin + rotation.apply(point))
        origin = origin + rotation.apply(link)
    tracks = np.stack(tracks, axis=1)
    return tracks + rng.normal(0.0, noise, tracks.shape)


def four_bar(rng, crank):
    """Three moving links, four joints and one freedom."""
    knee = 0.1 * np.exp(1j * crank)
    span = 0.35 - knee
    coupler = np.angle(span) + np.arccos((0.3**2 + abs(span) ** 2 - 0.25**2) / (0.6 * abs(span)))
    rocker = np.angle(knee + 0.3 * np.exp(1j * coupler) - 0.35)
    tracks = []
    for pivot, angle in ((0.0, crank), (knee, coupler), (0.35, rocker)):
        for x, y, z in rng.uniform(-0.08, 0.08, (4, 3)):
            point = pivot + (0.1 + x + 1j * y) * np.exp(1j * angle)
            tracks.append(np.column_stack([point.real, point.imag, np.full(len(crank), z)]))
    tracks = np.stack(tracks, axis=1)
    return tracks + rng.normal(0.0, NOISE, tracks.shape)
