"""The trajectory controller and the grippers, as moves and sequences need them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import Wrench, WrenchStamped
from rclpy.action import ActionClient
from rclpy.callback_groups import ReentrantCallbackGroup
from robot_mechanics_interfaces.msg import ControllerState
from robot_mechanics_interfaces.srv import AmendTrajectory
from std_msgs.msg import Header

from robot_mechanics._checks import Array
from robot_mechanics.control import CartesianImpedance
from robot_mechanics.motion import Trajectory
from robot_mechanics.ros import qos
from robot_mechanics.ros.conversions import group_topic, trajectory_message, vector_message
from robot_mechanics.ros.node import RobotNode
from robot_mechanics.ros.polling import PolledTopic
from robot_mechanics.ros.pursuit import REJECTED, Pursuit
from robot_mechanics.ros.waiting import NodeWaiter
from robot_mechanics.runtime.cell.ports import Followed, Gripped

Outcome = TypeVar("Outcome")


class _Order(Generic[Outcome]):
    """``read`` makes the outcome from the server's response, or from None for a rejection."""

    def __init__(
        self, client: ActionClient, goal: Any, waiter: NodeWaiter, read: Callable[[Any], Outcome]
    ) -> None:
        self._pursuit, self._read = Pursuit(client, on_news=waiter.tick), read
        self._pursuit.send(goal)

    @property
    def answered(self) -> bool:
        return self._pursuit.answered

    @property
    def outcome(self) -> Outcome | None:
        return self._read(self._pursuit.outcome) if self._pursuit.ended.is_set() else None

    def cancel(self) -> None:
        self._pursuit.cancel()


class _Server:
    def __init__(self, node: RobotNode, kind: type, name: str, waiter: NodeWaiter) -> None:
        self.name, self._waiter = name, waiter
        self._client = ActionClient(node, kind, name, callback_group=ReentrantCallbackGroup())

    def is_ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def destroy(self) -> None:
        self._client.destroy()


class TrajectoryDrive(_Server):
    """What only this package's controller has is looked for beside its action."""

    def __init__(self, node: RobotNode, waiter: NodeWaiter) -> None:
        super().__init__(node, FollowJointTrajectory, node.settings["trajectory_action"], waiter)
        prefix, robot = "".join(self.name.rpartition("/")[:2]), node.robot
        self._joints = robot.joint_names
        self._reports = PolledTopic(node, ControllerState, f"{prefix}state")
        self._report = ControllerState()
        self._amender = node.create_client(
            AmendTrajectory, f"{prefix}amend_trajectory", callback_group=ReentrantCallbackGroup()
        )
        self._wrenches = {
            tip: node.create_publisher(
                WrenchStamped, prefix + group_topic(tip * bool(k), "target_wrench"), qos.RELIABLE
            )
            for k, tip in enumerate(robot.tips)
        }

    def follow(self, trajectory: Trajectory) -> _Order[Followed]:
        goal = FollowJointTrajectory.Goal(trajectory=trajectory_message(self._joints, trajectory))
        return _Order(self._client, goal, self._waiter, _followed)

    def can_amend(self) -> bool:
        return bool(self._amender.service_is_ready())

    def amend(self, trajectory: Trajectory) -> Callable[[], bool | None]:
        request = AmendTrajectory.Request(trajectory=trajectory_message(self._joints, trajectory))
        answer = self._waiter.prompt(self._amender.call_async(request))
        return lambda: answer.result().success if answer.done() else None

    def fault(self) -> str:
        report = self._latest()
        return str(report.reason) if report.fault and self.is_ready() else ""

    def takes_force(self, tip: str) -> bool:
        heard = self._wrenches[tip].get_subscription_count()
        return bool(heard and self._latest().law == CartesianImpedance.name)

    def press(self, tip: str, force: Array) -> None:
        wrench = Wrench(force=vector_message(force))
        self._wrenches[tip].publish(WrenchStamped(header=Header(frame_id=tip), wrench=wrench))

    def _latest(self) -> Any:
        self._report = next(self._reports.take_newest_first(), self._report)
        return self._report


class GripperCommandDrive(_Server):
    def __init__(self, node: RobotNode, name: str, waiter: NodeWaiter) -> None:
        super().__init__(node, GripperCommand, name, waiter)

    def command(self, position: float, effort: float) -> _Order[Gripped]:
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, effort
        return _Order(self._client, goal, self._waiter, _gripped)


def _followed(response: Any) -> Followed:
    if response is None:
        return Followed(REJECTED)
    code, reason = response.result.error_code, response.result.error_string or "no reason given"
    if response.status == GoalStatus.STATUS_SUCCEEDED and not code:
        return Followed()
    cancelled = response.status == GoalStatus.STATUS_CANCELED and not code
    return Followed(f"gave up with code {code}: {reason}", cancelled)


def _gripped(response: Any) -> Gripped:
    if response is None:
        return Gripped(0.0, False, False, REJECTED)
    result = response.result  # Some drivers abort a goal when the fingers stall.
    return Gripped(result.position, result.reached_goal, result.stalled)
