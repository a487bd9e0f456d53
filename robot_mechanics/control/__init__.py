"""Control laws. Each turns a state and a reference into torques with the same ``step``."""

from robot_mechanics.control.computed_torque import ComputedTorque
from robot_mechanics.control.gains import Gain
from robot_mechanics.control.law import ControlLaw
from robot_mechanics.control.references import JointReference, ToolReference
from robot_mechanics.control.registry import LAWS, make_law

__all__ = [
    "LAWS",
    "ComputedTorque",
    "ControlLaw",
    "Gain",
    "JointReference",
    "ToolReference",
    "make_law",
]
