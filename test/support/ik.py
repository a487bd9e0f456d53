"""Judging IK answers with Pinocchio, and tool paths that graze singularities."""

import numpy as np
import pinocchio as pin

from robot_mechanics.kinematics import batch_fk
from support.robots import random_configuration


def pose_errors(robot, q, pose, frame=None):
    actual = robot.fk(q, frame)
    distance = np.linalg.norm(actual[:3, 3] - pose[:3, 3])
    return distance, np.linalg.norm(pin.log3(actual[:3, :3].T @ pose[:3, :3]))


def within_limits(robot, q):
    return bool(np.all((robot.limits.lower <= q) & (q <= robot.limits.upper)))


def solves(robot, q, pose, frame=None):
    """Within 1e-5 m, 1e-5 rad and the joint limits."""
    if q is None:
        return False
    return within_limits(robot, q) and max(pose_errors(robot, q, pose, frame)) <= 1e-5


def reachable_poses(robot, count, seed=0):
    """Uniform joint positions, and their poses."""
    Q = random_configuration(robot, np.random.default_rng(seed), count)
    return Q, batch_fk(robot, Q)


def apart(a, b):
    """The largest difference of any joint, whole turns aside."""
    return np.abs((np.asarray(a) - b + np.pi) % (2 * np.pi) - np.pi).max(axis=-1)


# Joint positions at which each arm is singular.
SINGULAR = {
    "ur5e": [{4: 0.0}, {2: 0.0}],
    "panda": [{1: 0.0, 2: np.pi / 2}, {3: -0.4670024, 4: 0.0}],
}


def grazing_path(robot, rng, steps=1000):
    """Smooth joint motion, under 0.003 rad a step, that comes 1 to 20 mrad from a singularity."""
    lower, upper = np.maximum(robot.limits.lower, -np.pi), np.minimum(robot.limits.upper, np.pi)
    phase = np.linspace(-1.0, 1.0, steps)[:, None]
    middle = rng.uniform(lower + 0.9, upper - 0.9)
    if robot.name == "ur5e":
        middle[[2, 4]] = rng.choice([-1, 1], 2) * rng.uniform(0.7, 2.2, 2)
    Q = middle + 0.4 * np.sin(rng.uniform(1, 3, robot.dof) * phase + rng.uniform(0, 6, robot.dof))
    for joint, position in SINGULAR[robot.name][rng.integers(2)].items():
        Q[:, joint] = position - rng.uniform(0.001, 0.02) - 0.5 * phase[:, 0] ** 2
    return Q
