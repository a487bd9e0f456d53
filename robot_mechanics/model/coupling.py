"""Maps between the user's joints and all moving joints, mimic followers included."""

import numpy as np
from numpy.typing import NDArray

from robot_mechanics._checks import Array


class Coupling:
    """q_full = A q + b and tau = Aᵀ tau_full.

    Without followers `is_identity` is true and each method returns its argument, not a copy.
    All but `matrix` also take rows of states.
    """

    def __init__(self, coordinate: NDArray[np.int64], multiplier: Array, b: Array, dof: int):
        self.A = np.zeros((len(coordinate), dof))
        self.A[np.arange(len(coordinate)), coordinate] = multiplier
        self.b = np.array(b)
        self.is_identity = len(coordinate) == dof

    def position(self, q: Array) -> Array:
        return q if self.is_identity else q @ self.A.T + self.b

    def velocity(self, v: Array) -> Array:
        """Also for accelerations and higher derivatives."""
        return v if self.is_identity else v @ self.A.T

    def reduce(self, full: Array) -> Array:
        """Torques, or a Jacobian's columns, for the user's joints."""
        return full if self.is_identity else full @ self.A

    def matrix(self, full: Array) -> Array:
        """Aᵀ M A"""
        return full if self.is_identity else self.A.T @ full @ self.A
