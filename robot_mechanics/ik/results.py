"""What the solver returns. A miss is a result, not an exception."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from numpy.typing import NDArray

from robot_mechanics._checks import Array
from robot_mechanics.ik.kernels import search
from robot_mechanics.ik.kernels.workspace import (
    ANSWER_Q,
    ATTEMPTS,
    ITERATIONS,
    POSITION_ERROR,
    ROTATION_ERROR,
)


class IKStatus(str, Enum):
    """Why the solver stopped."""

    SOLVED = "solved"
    UNREACHABLE = "unreachable"  # No attempt met the goal, even without the joint limits.
    JOINT_LIMITS = "joint_limits"  # The goal can be met only beyond them.
    COLLISION = "collision"  # Every solution that was found collides.
    TIMEOUT = "timeout"
    STEP_LIMIT = "step_limit"  # Tracking would move a joint by more than `max_step`.
    SINGULAR = "singular"  # Tracking is blocked by a singularity or the edge of the workspace.

    def __str__(self) -> str:
        return self.value


KERNEL_STATUS = {
    getattr(search, status.name): status for status in IKStatus if hasattr(search, status.name)
}


def spell_errors(position: float, rotation: float) -> str:
    """In mm and mrad, or from 1000 of those on in m and rad."""
    return " and ".join(
        f"{1e3 * error:.3g} m{unit}" if error < 0.9995 else f"{error:.3g} {unit}"
        for error, unit in ((position, "m"), (rotation, "rad"))
    )


class IKResult:
    """One solve. After a miss, `q` is the closest configuration that was found."""

    # Built in every call, which takes only microseconds, so the fields are read on demand.
    __slots__ = ("_answer", "_reason", "status")

    def __init__(self, status: IKStatus, answer: Array, reason: str = "") -> None:
        self.status = status
        self._answer = answer
        self._reason = reason

    @property
    def success(self) -> bool:
        return self.status is IKStatus.SOLVED

    @property
    def q(self) -> Array:
        return self._answer[ANSWER_Q:]

    @property
    def position_error(self) -> float:
        """The largest of any goal (m), over the axes that are not free."""
        return float(self._answer[POSITION_ERROR])

    @property
    def rotation_error(self) -> float:
        """The largest of any goal (rad), over the axes that are not free."""
        return float(self._answer[ROTATION_ERROR])

    @property
    def iterations(self) -> int:
        return int(self._answer[ITERATIONS])

    @property
    def attempts(self) -> int:
        """How many starts were tried. 1 means that there was no restart."""
        return int(self._answer[ATTEMPTS])

    @property
    def message(self) -> str:
        errors = spell_errors(self.position_error, self.rotation_error)
        if self.success:
            return f"solved within {errors}"
        if self.status is IKStatus.COLLISION:
            return self._reason
        return f"{self._reason}; the closest configuration is {errors} away"

    def __bool__(self) -> bool:
        return self.success

    def __repr__(self) -> str:
        return f"<IKResult {self.status}: {self.message}>"


@dataclass(frozen=True, eq=False)
class BatchResult:
    """The fields of `IKResult`, with one row for each pose. `status` holds `IKStatus` objects."""

    success: NDArray[Any]
    status: NDArray[Any]
    q: Array
    position_error: Array
    rotation_error: Array


@dataclass(frozen=True, eq=False)
class Branches:
    """Distinct solutions `q` (k, dof), nearest to the seed first.

    `complete` says that a closed form proved that there are no others within the limits and free
    of collisions, whole turns of a joint aside.
    """

    q: Array
    complete: bool


@dataclass(frozen=True, eq=False)
class Line:
    """Configurations `q` (k, dof) from the start, over the first `fraction` of a straight line."""

    status: IKStatus
    message: str
    q: Array
    fraction: float

    @property
    def success(self) -> bool:
        return self.status is IKStatus.SOLVED
