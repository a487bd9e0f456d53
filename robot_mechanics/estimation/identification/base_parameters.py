"""The parameters that identification fits, and the ordinary motions that show them.

The vector has ten numbers for each moving link, as in ``dynamics.regressor``, and then four blocks
with one number for each joint: armature, viscous friction, Coulomb friction and offset.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robot_mechanics._checks import Array, Indices
from robot_mechanics.dynamics.linear_form import parameter_names, parameters, stacked_regressors
from robot_mechanics.errors import InputError
from robot_mechanics.model import Robot
from robot_mechanics.model.measures import sliding_joints, working_range

_MOST_LINKS = 40
_PROBES = 150
_BLOCKS = ("armature", "viscous", "coulomb", "offset")


@dataclass(frozen=True)
class ParameterLayout:
    """Where each kind of parameter stands in the vector."""

    links: int
    dof: int

    @classmethod
    def of(cls, robot: Robot) -> ParameterLayout:
        return cls(len(robot.internals.tree.joints), robot.dof)

    @property
    def size(self) -> int:
        return 10 * self.links + 4 * self.dof

    def block(self, kind: str) -> Indices:
        start = 10 * self.links + self.dof * _BLOCKS.index(kind)
        return np.arange(start, start + self.dof)

    @property
    def in_regressor(self) -> Indices:
        """The columns of ``dynamics.regressor``: all but stiction, which scales with Coulomb."""
        return np.r_[: self.size - self.dof, self.size : self.size + self.dof]


def require_few_links(robot: Robot) -> None:
    if ParameterLayout.of(robot).links > _MOST_LINKS:
        raise InputError(f"at most {_MOST_LINKS} moving links can be identified; choose a tip")


def described(robot: Robot) -> Array:
    """The robot's own parameters."""
    return parameters(robot)[ParameterLayout.of(robot).in_regressor]


def names(robot: Robot) -> list[str]:
    everything = parameter_names(robot)
    return [everything[column] for column in ParameterLayout.of(robot).in_regressor]


def regressors(robot: Robot, q: Array, v: Array, a: Array) -> Array:
    """(N, dof, parameters) for N states. Callers keep N small."""
    return stacked_regressors(robot, q, v, a)[:, :, ParameterLayout.of(robot).in_regressor]


def ordinary_speeds(robot: Robot) -> Array:
    """The velocity limits, but no more than an ordinary arm's, as descriptions often overstate."""
    return np.minimum(robot.limits.velocity, np.where(sliding_joints(robot), 0.5, 2.5))


def ordinary_regressors(robot: Robot) -> Array:
    """Regressors of moderate motions all over the workspace, the same on every call."""
    rng, shape = np.random.default_rng(0), (_PROBES, robot.dof)
    speeds = ordinary_speeds(robot)
    v, a = rng.uniform(-0.5, 0.5, shape) * speeds, rng.uniform(-1.0, 1.0, shape) * speeds
    return regressors(robot, rng.uniform(*working_range(robot), shape), v, a)
