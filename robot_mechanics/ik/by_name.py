"""Goals and tasks as the actions and the command line name them."""

from collections.abc import Sequence
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import choice
from robot_mechanics.errors import InputError
from robot_mechanics.ik.goal import Goal, checked_tolerance
from robot_mechanics.ik.tasks import AvoidLimits, AvoidObstacles, Manipulability, Posture, Task
from robot_mechanics.model import Robot

KINDS = ("pose", "position", "orientation", "free_axis")
TASKS = ("posture", "limits", "manipulability", "obstacles")


def goal_of_kind(
    kind: str,
    pose: ArrayLike,
    frame: str,
    axis: str,
    position_tolerance: ArrayLike,
    rotation_tolerance: ArrayLike,
) -> Goal:
    """The goal with the tolerances freed that `kind` does not care about."""
    choice(axis, ("x", "y", "z"), "axis")
    if choice(kind, KINDS, "kind") == "free_axis":
        tilt = checked_tolerance(rotation_tolerance, "rotation_tolerance")
        rotation_tolerance = np.where([name == axis for name in "xyz"], inf, tilt)
    return Goal(
        pose,
        frame=frame,
        position_tolerance=inf if kind == "orientation" else position_tolerance,
        rotation_tolerance=inf if kind == "position" else rotation_tolerance,
    )


def named_tasks(
    names: Sequence[str], robot: Robot, posture: Posture | None, obstacle_distance: float = 0.1
) -> list[Task]:
    """The tasks in that order. A posture that is given but not named comes first."""
    order = [choice(name, TASKS, "task") for name in names]
    if len(set(order)) < len(order):
        raise InputError(f"tasks names a task twice: {', '.join(order)}")
    if posture is not None and "posture" not in order:
        order.insert(0, "posture")
    tasks: dict[str, Task] = {
        "posture": posture or Posture(robot.home),
        "limits": AvoidLimits(),
        "manipulability": Manipulability(),
        "obstacles": AvoidObstacles(obstacle_distance),
    }
    return [tasks[name] for name in order]
