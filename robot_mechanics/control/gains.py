"""Named, described and validated gains, so that nodes and commands need no code per law."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics.errors import InputError

if TYPE_CHECKING:
    from robot_mechanics.model.robot import Robot

# Far above any useful gain, and low enough that no product of gains overflows.
LARGEST = 1e12


@dataclass(frozen=True)
class Gain:
    """One tunable value.

    ``size`` is ``"joint"`` for one number a joint, or a count; one number may stand for all.
    A gain with ``choices`` is one of those words. Only a gain whose ``maximum`` is infinite,
    which is a limit, may be infinite.
    """

    name: str
    default: ArrayLike | Callable[[Robot], ArrayLike]
    description: str
    _: KW_ONLY
    size: int | Literal["joint"] = "joint"
    minimum: float = 0.0
    maximum: float = LARGEST
    choices: tuple[str, ...] = ()

    def default_for(self, robot: Robot) -> Any:
        """The default for this robot: an array, a float or a word."""
        return self._checked(self.default(robot) if callable(self.default) else self.default, robot)

    def _checked(self, value: Any, robot: Robot) -> Any:
        if self.choices:
            if not isinstance(value, str) or value not in self.choices:
                raise InputError(
                    f"{self.name} must be one of {', '.join(self.choices)}, not {value!r}"
                )
            return value
        try:
            numbers = np.array(value, dtype=float)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self.name} must be numbers, not {value!r}") from None
        count = robot.dof if self.size == "joint" else self.size
        if numbers.shape not in ((), (1,), (count,)):
            wanted = "one number" if count == 1 else f"one number or {count}"
            each = f" (for {', '.join(robot.joint_names)})" if self.size == "joint" else ""
            given = len(numbers) if numbers.ndim == 1 else f"an array of shape {numbers.shape}"
            raise InputError(f"{self.name} must be {wanted}{each}, not {given}")
        for i, number in enumerate(numbers.flat):
            if not self.minimum <= number <= self.maximum:
                place = f" of {robot.joint_names[i]}" if self.size == "joint" else f"[{i}]"
                name = self.name + (place if numbers.size > 1 else "")
                raise InputError(f"{name} must be {self._range(number)}, not {number:g}")
        return float(numbers.flat[0]) if self.size == 1 else np.full(count, numbers)

    def _range(self, refused: float) -> str:
        if self.maximum == inf:
            return f"at least {self.minimum:g}"
        if self.maximum == LARGEST and not LARGEST < refused < inf:
            return f"finite and at least {self.minimum:g}"
        return f"between {self.minimum:g} and {self.maximum:g}"


class Tunable:
    """Something for one robot whose gains are listed in ``gain_table``."""

    name: ClassVar[str]
    gain_table: ClassVar[tuple[Gain, ...]]

    def __init__(self, robot: Robot, **gains: Any) -> None:
        self.robot = robot
        self._gains = self.check_gains(**{gain.name: None for gain in self.gain_table} | gains)

    @property
    def gains(self) -> dict[str, Any]:
        """A copy of every gain, by name."""
        return {k: x.copy() if isinstance(x, np.ndarray) else x for k, x in self._gains.items()}

    def check_gains(self, /, **gains: Any) -> dict[str, Any]:
        """The given gains as :meth:`set_gains` would store them, or an InputError naming one."""
        table = {gain.name: gain for gain in self.gain_table}
        for name in gains:
            if name not in table:
                raise InputError(f"{self.name} has no gain {name!r}; it has {', '.join(table)}")
        return {
            name: table[name].default_for(self.robot)
            if value is None
            else table[name]._checked(value, self.robot)
            for name, value in gains.items()
        }

    def set_gains(self, /, **gains: Any) -> None:
        """Change gains, all of them or none. ``None`` restores a default."""
        self._gains = self._gains | self.check_gains(**gains)
        self._gains_changed()

    def _gains_changed(self) -> None:
        """Recompute whatever is derived from the gains."""
