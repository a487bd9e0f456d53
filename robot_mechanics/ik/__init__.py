"""Inverse kinematics: joint positions for poses, with secondary tasks below them."""

from robot_mechanics.ik.goal import Goal
from robot_mechanics.ik.results import BatchResult, Branches, IKResult, IKStatus, Line
from robot_mechanics.ik.solver import IKSolver
from robot_mechanics.ik.tasks import AvoidLimits, AvoidObstacles, Manipulability, Posture, Task

__all__ = [
    "AvoidLimits",
    "AvoidObstacles",
    "BatchResult",
    "Branches",
    "Goal",
    "IKResult",
    "IKSolver",
    "IKStatus",
    "Line",
    "Manipulability",
    "Posture",
    "Task",
]
