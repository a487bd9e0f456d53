"""Whether a rigid body could have a given inertia."""

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, finite, floats, positive, vector
from robot_mechanics.errors import InputError
from robot_mechanics.model.description import Inertial


def impossibility(inertia: Array) -> str | None:
    """Why no body has this inertia about its centre of mass, or None if one does."""
    small, middle, large = np.linalg.eigvalsh(inertia)
    slack = 1e-6 * abs(large) + 1e-12
    if small < -slack:
        return "has a negative principal moment"
    if small + middle < large - slack:
        return "has one principal moment above the sum of the other two"
    return None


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
