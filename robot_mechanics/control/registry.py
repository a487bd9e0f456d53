"""The control laws by name."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from robot_mechanics._checks import choice
from robot_mechanics.control.computed_torque import ComputedTorque
from robot_mechanics.control.flatness import Flatness
from robot_mechanics.control.gravity import GravityCompensation
from robot_mechanics.control.impedance import CartesianImpedance
from robot_mechanics.control.law import ControlLaw
from robot_mechanics.control.operational_space import OperationalSpace
from robot_mechanics.control.predictive import ModelPredictive
from robot_mechanics.control.slotine_li import SlotineLi

if TYPE_CHECKING:
    from robot_mechanics.model.robot import Robot

_CLASSES: tuple[type[ControlLaw], ...] = (
    ComputedTorque,
    SlotineLi,
    OperationalSpace,
    CartesianImpedance,
    GravityCompensation,
    ModelPredictive,
    Flatness,
)
LAWS: Mapping[str, type[ControlLaw]] = MappingProxyType({law.name: law for law in _CLASSES})


def make_law(name: str, robot: Robot, /, **gains: Any) -> ControlLaw:
    """The law of that name in :data:`LAWS`, compiled and ready for its first step."""
    choice(name, tuple(LAWS), "law")
    return LAWS[name](robot, **gains)
