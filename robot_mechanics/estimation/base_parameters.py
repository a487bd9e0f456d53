"""The parameters that identification fits, and which combinations of them torque can show.

The vector has ten numbers for each moving link, as in ``dynamics.regressor``, and then four blocks
with one number for each joint: armature, viscous friction, Coulomb friction and offset.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robot_mechanics._checks import Array, Indices
from robot_mechanics.dynamics import parameter_names, parameters, regressor
from robot_mechanics.errors import InputError
from robot_mechanics.estimation.units import reach, sliding_joints
from robot_mechanics.model import Robot

_MOST_LINKS = 40
_PROBES = 150


@dataclass(frozen=True)
class Layout:
    """Where each kind of parameter stands in the vector."""

    links: int
    dof: int

    @classmethod
    def of(cls, robot: Robot) -> Layout:
        return cls(len(robot._tree.joints), robot.dof)

    @property
    def size(self) -> int:
        return 10 * self.links + 4 * self.dof

    def block(self, kind: str) -> Indices:
        start = 10 * self.links + self.dof * ("armature", "viscous", "coulomb", "offset").index(
            kind
        )
        return np.arange(start, start + self.dof)

    @property
    def in_regressor(self) -> Indices:
        """The columns of ``dynamics.regressor``: all but stiction, which scales with Coulomb."""
        return np.r_[: self.size - self.dof, self.size : self.size + self.dof]


def require_few_links(robot: Robot) -> None:
    if Layout.of(robot).links > _MOST_LINKS:
        raise InputError(f"at most {_MOST_LINKS} moving links can be identified; choose a tip")


def described(robot: Robot) -> Array:
    """The robot's own parameters."""
    return parameters(robot)[Layout.of(robot).in_regressor]


def names(robot: Robot) -> list[str]:
    everything = parameter_names(robot)
    return [everything[column] for column in Layout.of(robot).in_regressor]


def regressors(robot: Robot, q: Array, v: Array, a: Array) -> Array:
    """(N, dof, parameters) for N states. Callers keep N small."""
    stacked = np.array([regressor(robot, *state) for state in zip(q, v, a)])
    return stacked[:, :, Layout.of(robot).in_regressor]


def working_range(robot: Robot, centre: Array | None = None) -> tuple[Array, Array]:
    """The joint limits, cut to one turn, or to the arm's length, around ``centre`` or home."""
    half = np.where(sliding_joints(robot), reach(robot), np.pi)
    home = robot.home if centre is None else centre
    return np.maximum(robot.limits.lower, home - half), np.minimum(robot.limits.upper, home + half)


def ordinary_speeds(robot: Robot) -> Array:
    """The velocity limits, but no more than an ordinary arm's, as descriptions often overstate."""
    return np.minimum(robot.limits.velocity, np.where(sliding_joints(robot), 0.5, 2.5))


def ordinary_regressors(robot: Robot) -> Array:
    """Regressors of moderate motions all over the workspace, the same on every call."""
    rng, shape = np.random.default_rng(0), (_PROBES, robot.dof)
    speeds = ordinary_speeds(robot)
    v, a = rng.uniform(-0.5, 0.5, shape) * speeds, rng.uniform(-1.0, 1.0, shape) * speeds
    return regressors(robot, rng.uniform(*working_range(robot), shape), v, a)


def triangular_factor(A: Array) -> Array:
    """R with RᵀR = AᵀA, which stands for a tall A in least squares."""
    return np.asarray(np.linalg.qr(A, mode="r"))


def base_parameters(ordinary: Array, tolerance: float = 1e-7) -> tuple[Indices, Array]:
    """Independent columns, earliest first, and the matrix K of ``Y π = Y[:, columns] K π``."""
    stacked = triangular_factor(ordinary.reshape(-1, ordinary.shape[-1]))
    norms = np.linalg.norm(stacked, axis=0)
    basis, columns = np.empty((len(stacked), 0)), []
    for column in np.flatnonzero(norms > tolerance * norms.max()):
        rest = stacked[:, column] / norms[column]
        for _ in range(2):  # Once leaves rounding errors that look like rank.
            rest = rest - basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > tolerance:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            columns.append(column)
    combination = np.linalg.lstsq(stacked[:, columns], stacked, rcond=None)[0]
    return np.array(columns), np.where(np.abs(combination) > 1e-7, combination, 0.0)
