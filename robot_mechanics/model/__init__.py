"""Robot descriptions, and the Robot that is built from one."""

from robot_mechanics.model.actuators import Actuators
from robot_mechanics.model.robot import Limits, Robot

__all__ = ["Actuators", "Limits", "Robot"]
