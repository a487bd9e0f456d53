"""A rigid body as the ten numbers in which the dynamics is linear."""

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.control.kernels.adaptation import TENSOR
from robot_mechanics.model.description import Inertial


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
