"""The dynamics as a linear function of its parameters: tau = Y(q, v, a) π.

π begins with ten numbers for each moving link, in that link's frame: the mass, the mass times the
centre of mass, and the inertia about the frame's origin. Links that are fixed to it are included.
Five blocks follow, each with one number per joint: armature, viscous friction, Coulomb friction,
the stiction above the Coulomb level, and the torque offset.
"""

from functools import lru_cache

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, vector
from robot_mechanics.model import Robot

_LINK_TERMS = ("m", "mx", "my", "mz", "ixx", "ixy", "iyy", "ixz", "iyz", "izz")
_JOINT_TERMS = ("armature", "viscous", "coulomb", "breakaway", "offset")


def regressor(robot: Robot, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
    """Y (dof, parameters), with Y π = inverse_dynamics + friction_torque. It needs no inertias."""
    q, v, a = (vector(x, robot.dof, name)[None] for x, name in zip((q, v, a), "qva"))
    return stacked_regressors(robot, q, v, a)[0]


def stacked_regressors(robot: Robot, q: Array, v: Array, a: Array) -> Array:
    """(N, dof, parameters) for (N, dof) states, which are not checked."""
    tree, actuators, coupling = robot.internals.tree, robot.actuators, robot.internals.tree.coupling
    model, data, bodies = tree.model, tree.scratch.data, len(tree.bodies)
    full = np.empty((len(q), bodies, 10 * bodies))
    states = map(np.ascontiguousarray, (coupling.position(q), *map(coupling.velocity, (v, a))))
    for rows, *state in zip(full, *states):
        rows[:] = pin.computeJointTorqueRegressor(model, data, *state)
    rigid = coupling.reduce(full.swapaxes(1, 2)).swapaxes(1, 2)
    for body, joint in enumerate(tree.joints):
        if joint.axis[2] != 1:
            placement = tree.frames[joint.child].placement
            rigid[..., 10 * body : 10 * body + 10] @= _link_to_body(placement.tobytes())
    direction = actuators._direction(v)
    diagonals = np.array([a, v, direction, direction * actuators._stribeck(v), np.ones_like(v)])
    return np.concatenate([rigid, *(diagonals[..., None] * np.eye(robot.dof))], axis=2)


def parameters(robot: Robot) -> Array:
    """The robot's own π, payload included."""
    tree, actuators = robot.internals.tree, robot.actuators
    links = [tree.body_inertia(joint.child) for joint in tree.joints]
    breakaway = actuators._excess_stiction
    joints = actuators.armature, actuators.viscous, actuators.coulomb, breakaway, actuators.offset
    return np.concatenate([*(link.toDynamicParameters() for link in links), *joints])


def parameter_names(robot: Robot) -> list[str]:
    """A name such as "link2.mx" or "joint1.viscous" for each entry of π."""
    moving = robot.internals.tree.joints
    links = [f"{joint.child}.{term}" for joint in moving for term in _LINK_TERMS]
    return links + [f"{joint}.{term}" for term in _JOINT_TERMS for joint in robot.joint_names]


@lru_cache(maxsize=256)
def _link_to_body(placement: bytes) -> Array:
    """The 10x10 map of a link's parameters to its body's frame."""
    X_body_link = pin.SE3(np.frombuffer(placement).reshape(4, 4).copy())
    # Pinocchio divides by the mass, so the basis is taken around a unit mass.
    unit_mass = np.eye(10)[0]

    def moved(link: Array) -> Array:
        return X_body_link.act(pin.Inertia.FromDynamicParameters(link)).toDynamicParameters()

    return np.column_stack([moved(unit_mass + unit) - moved(unit_mass) for unit in np.eye(10)])
