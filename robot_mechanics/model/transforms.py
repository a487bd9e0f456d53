"""Rigid transforms as 4x4 arrays, to and from URDF's xyz and roll-pitch-yaw."""

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array


def from_xyz_rpy(xyz: ArrayLike = (0, 0, 0), rpy: ArrayLike = (0, 0, 0)) -> Array:
    X = np.eye(4)
    X[:3, :3] = pin.rpy.rpyToMatrix(np.array(rpy, float))
    X[:3, 3] = xyz
    return X


def to_rpy(R: Array) -> Array:
    """Angles with R = Rz(yaw) Ry(pitch) Rx(roll), exact at and near a pitch of ±90° too."""
    level = np.hypot(R[0, 0], R[1, 0])
    yaw = np.arctan2(R[1, 0], R[0, 0]) if level > 1e-14 else 0.0
    # Roll comes from what is left after the yaw, so that it absorbs the yaw's rounding.
    middle = np.cos(yaw) * R[1, :3] - np.sin(yaw) * R[0, :3]
    return np.array([np.arctan2(-middle[2], middle[1]), np.arctan2(-R[2, 0], level), yaw]) + 0.0


def inverse(X: Array) -> Array:
    result = np.eye(4)
    result[:3, :3] = X[:3, :3].T
    result[:3, 3] = -X[:3, :3].T @ X[:3, 3]
    return result


def z_onto(axis: Array) -> Array:
    """A pure rotation whose z is the unit vector `axis`; the identity for z itself."""
    hint = np.eye(3)[0 if abs(axis[0]) < 0.9 else 1]
    x = hint - (hint @ axis) * axis
    x /= np.linalg.norm(x)
    X = np.eye(4)
    X[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return X


def joint_motion(kind: str, axis: Array, position: float) -> Array:
    """The displacement of a joint that stands at `position`."""
    X = np.eye(4)
    if kind == "prismatic":
        X[:3, 3] = position * axis
    elif kind == "revolute":
        X[:3, :3] = pin.exp3(position * axis)
    return X
