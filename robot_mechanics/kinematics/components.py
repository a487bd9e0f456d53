"""The rows of a Jacobian that a task cares about, and their singular values."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, choice
from robot_mechanics.errors import InputError, SingularityError
from robot_mechanics.model import Robot

# "all", "linear", "angular", or some of x, y, z, rx, ry, rz, along the base's axes.
Components: TypeAlias = str | Sequence[str]

_NAMES = ("x", "y", "z", "rx", "ry", "rz")
_GROUPS = {"all": [0, 1, 2, 3, 4, 5], "linear": [0, 1, 2], "angular": [3, 4, 5]} | {
    name: [row] for row, name in enumerate(_NAMES)
}
# Singular values below this share of the largest are rounding noise.
RANK_TOLERANCE = 1e-10


def component_rows(components: Components) -> list[int]:
    names = [components] if isinstance(components, str) else components
    rows = [row for name in names for row in _GROUPS[choice(name, _GROUPS, "component")]]
    if not rows or len(set(rows)) < len(rows):
        raise InputError(f"components must name at least one direction, each once: {components}")
    return rows


def task_jacobian(robot: Robot, q: ArrayLike, frame: str | None, components: Components) -> Array:
    return robot.jacobian(q, frame)[component_rows(components)]


def pseudoinverse(J: Array) -> Array:
    return np.linalg.pinv(J, RANK_TOLERANCE).astype(float, copy=False)


def require_full_row_rank(J: Array, result: str) -> None:
    values = np.linalg.svd(J, compute_uv=False)
    rank = int(np.sum(values > RANK_TOLERANCE * values[0]))
    if rank < len(J):
        raise SingularityError(
            f"{result} does not exist: here the tool can move in only {rank} of {len(J)} directions"
        )
