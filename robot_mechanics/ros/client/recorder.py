"""Collects joint states, and plays a trajectory meanwhile."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.exceptions import InvalidTopicNameException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name
from robot_mechanics_interfaces.msg import ControllerState
from sensor_msgs.msg import JointState

from robot_mechanics._checks import Array, listed
from robot_mechanics.errors import InputError
from robot_mechanics.estimation.recording import joint_csv
from robot_mechanics.motion import Trajectory
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.ros.conversions import duration_message, seconds, trajectory_message

_FIELDS = ("position", "velocity", "effort")
_REPORTS = "controller/state"
# A deep queue, so that a busy moment loses nothing.
_EVERY_MESSAGE = QoSProfile(depth=5000, reliability=ReliabilityPolicy.BEST_EFFORT)
# How far (rad or m) from a trajectory's start the arm may be, and the time (s) it gets to close up.
_NEAR, _LEAD = 0.05, 1.0


class Recorder:
    """Keeps every message of a topic, from any number of publishers, until ``arm`` is closed."""

    def __init__(self, arm: ArmClient, topic: str, *, commands: bool = False) -> None:
        """With ``commands``, also the reference and the command that the controller reports."""
        self._arm, self._topic = arm, _checked_name(topic)
        # For each list of names, rows of: number, reception, stamp and the fields.
        self._rows: dict[tuple[str, ...], array[float]] = {}
        self.count, self.duration = 0, 0.0
        self.positions: dict[str, float] = {}
        self._first: float | None = None
        arm.listen(JointState, topic, self._add, _EVERY_MESSAGE)
        self._with_commands = commands
        self._commanded: list[str] = []
        self._reports = array("d")  # rows of: the stamp that was answered, reference, command
        if commands:
            arm.listen(ControllerState, _REPORTS, self._add_report, _EVERY_MESSAGE)

    def wait_for_states(self) -> None:
        self._arm._wait(lambda: self.count, self._topic)
        self._arm._wait(lambda: self._commanded or not self._with_commands, _REPORTS)

    def require_at_start(self, names: Sequence[str], trajectory: Trajectory) -> None:
        here = np.array([self.positions[name] for name in names])
        far = ~(np.abs(here - trajectory.sample(0.0)[0]) <= _NEAR)
        if far.any():
            # The way there is not known to be clear.
            raise InputError(
                f"the arm is not at the trajectory's start with {listed(np.array(names)[far])}. "
                "Move it there, or run excite with --start " + " ".join(f"{x:.4f}" for x in here)
            )

    def play(
        self,
        action: str,
        names: Sequence[str],
        trajectory: Trajectory,
        keep_going: Callable[[], bool],
    ) -> str | None:
        """Have a controller follow the trajectory. Returns why it did not, or None."""
        arm = self._arm
        message = trajectory_message(names, trajectory)
        for point in message.points:
            point.time_from_start = duration_message(seconds(point.time_from_start) + _LEAD)
        client = arm._action(FollowJointTrajectory, _checked_name(action))
        arm._wait(lambda: client.server_is_ready() or not keep_going(), action)
        if not keep_going():
            return "interrupted"
        goal = FollowJointTrajectory.Goal(trajectory=message)
        answer = arm._pursue(FollowJointTrajectory, action, goal, keep_going=keep_going)
        if answer.status == GoalStatus.STATUS_SUCCEEDED and not answer.result.error_code:
            return None
        return str(answer.result.error_string or "cancelled")

    def csv(self) -> str:
        """Time from the first message, by the stamps if all have one. Close ``arm`` first."""
        names = list(dict.fromkeys(name for each in self._rows for name in each))
        times, values = np.empty((self.count, 2)), np.full((3, self.count, len(names)), np.nan)
        for each, flat in self._rows.items():
            rows: Array = np.frombuffer(flat).reshape(-1, 3 + 3 * len(each))
            numbers, columns = rows[:, 0].astype(int), [names.index(name) for name in each]
            times[numbers] = rows[:, 1:3]
            values[:, numbers[:, None], columns] = np.hsplit(rows[:, 3:], 3)
        clock = times[:, int(times[1:, 1].all())]
        fields = dict(zip(_FIELDS, values)) | self._reported(names, times[:, 1])
        return joint_csv(names, (f"{t:.6f}" for t in clock - clock[0]), fields)

    def _reported(self, names: list[str], stamps: Array) -> dict[str, Array]:
        """Each report stands in the row of the state that it answered."""
        if not self._with_commands:
            return {}
        row_of = {stamp: row for row, stamp in enumerate(stamps.tolist())}
        known = [j for j, name in enumerate(self._commanded) if name in names]
        columns = [names.index(self._commanded[j]) for j in known]
        values = np.full((2, self.count, len(names)), np.nan)
        for report in np.frombuffer(self._reports).reshape(-1, 1 + 2 * len(self._commanded)):
            if report[0] in row_of:
                values[:, row_of[report[0]], columns] = report[1:].reshape(2, -1)[:, known]
        return {"reference": values[0], "command": values[1]}

    def _add_report(self, report: ControllerState) -> None:
        if report.command and self._commanded in ([], report.joint_names):
            self._reports.extend((seconds(report.header.stamp), *report.reference, *report.command))
            self._commanded = list(report.joint_names)

    def _add(self, message: JointState) -> None:
        names = tuple(message.name)
        if not names:
            return
        now, stamp = (
            self._arm.node.get_clock().now().nanoseconds / 1e9,
            seconds(message.header.stamp),
        )
        row = self._rows.setdefault(names, array("d"))
        row.extend((self.count, now, stamp))
        for field in _FIELDS:
            given = getattr(message, field)
            row.extend(given if len(given) == len(names) else [np.nan] * len(names))
        self.positions = self.positions | dict(zip(names, message.position))
        self._first = now if self._first is None else self._first
        self.count, self.duration = self.count + 1, now - self._first


def _checked_name(name: str) -> str:
    try:
        validate_topic_name(name)
    except InvalidTopicNameException as error:
        raise InputError(f"'{name}' is not a ROS name: {str(error).splitlines()[0]}") from None
    return name
