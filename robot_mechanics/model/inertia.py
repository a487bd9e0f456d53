"""A rigid body's inertia: whether it is possible, and its ten parameters."""

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, finite, floats, positive, vector
from robot_mechanics.errors import InputError
from robot_mechanics.model.description import Inertial

# Where each entry of the inertia tensor stands among the ten parameters.
TENSOR = np.array([[4, 5, 7], [5, 6, 8], [7, 8, 9]])


def impossibility(inertia: Array) -> str | None:
    """Why no body has this inertia about its centre of mass, or None if one does."""
    small, middle, large = np.linalg.eigvalsh(inertia)
    slack = 1e-6 * abs(large) + 1e-12
    if small < -slack:
        return "has a negative principal moment"
    if small + middle < large - slack:
        return "has one principal moment above the sum of the other two"
    return None


def second_moment(inertia: Array) -> Array:
    """∫ r rᵀ dm, for (..., 3, 3). A body is possible when this has no negative eigenvalue."""
    return np.trace(inertia, axis1=-2, axis2=-1)[..., None, None] / 2.0 * np.eye(3) - inertia


def nearest_possible(inertia: Array, least: float = 0.0, most: float = np.inf) -> Array:
    """The inertia with its principal second moments cut to these bounds (kg m²)."""
    spread, axes = np.linalg.eigh(second_moment(inertia))
    spread = np.clip(spread, least, most)
    cut = (axes * (spread.sum() - spread)) @ axes.T
    return (cut + cut.T) / 2.0


def checked_inertial(
    mass: float, com: ArrayLike, inertia: ArrayLike | None, owner: str
) -> Inertial:
    """From a user's numbers. `inertia` is 3x3, its diagonal, or None for a point mass."""
    tensor = finite(floats(np.zeros(3) if inertia is None else inertia, f"{owner} inertia"), owner)
    if tensor.shape == (3,):
        tensor = np.diag(tensor)
    if tensor.shape != (3, 3) or np.abs(tensor - tensor.T).max() > 1e-9:
        raise InputError(f"{owner} inertia must be a symmetric 3x3 matrix, or its diagonal")
    if problem := impossibility(tensor):
        raise InputError(f"{owner} inertia {problem}")
    mass = positive(mass, f"{owner} mass", allow_zero=True)
    return Inertial(mass, vector(com, 3, f"{owner} com").copy(), tensor * (mass > 0))


def unit_inertia(com: Array) -> Array:
    """The inertia of a unit mass at ``com`` about the origin."""
    return com @ com * np.eye(3) - np.outer(com, com)


def to_parameters(body: Inertial) -> Array:
    """m, m c (3), and Ixx, Ixy, Iyy, Ixz, Iyz, Izz about the origin."""
    parameters = np.empty(10)
    parameters[0], parameters[1:4] = body.mass, body.mass * body.com
    parameters[TENSOR] = body.inertia + body.mass * unit_inertia(body.com)
    return parameters


def to_inertial(parameters: Array) -> Inertial:
    """The inverse of :func:`to_parameters`."""
    mass = float(parameters[0])
    com = parameters[1:4] / mass if mass else np.zeros(3)
    return Inertial(mass, com, parameters[TENSOR] - mass * unit_inertia(com))
