"""Kinematics, dynamics, control, identification and calibration for robot arms."""

from typing import TYPE_CHECKING

from robot_mechanics.errors import (
    DescriptionError,
    InputError,
    MissingDependencyError,
    RobotMechanicsError,
    SingularityError,
)

if TYPE_CHECKING:
    from robot_mechanics.model import Robot

__version__ = "0.1.0"
__all__ = [
    "DescriptionError",
    "InputError",
    "MissingDependencyError",
    "Robot",
    "RobotMechanicsError",
    "SingularityError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Imported late, because `standalone` runs before NumPy and Pinocchio are installed.
        if name == "Robot":
            from robot_mechanics.model import Robot

            return Robot
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
