"""The controller's streamed inputs: ~/target_pose, ~/target_twist and ~/target_wrench."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped, Vector3, WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy

from robot_mechanics._checks import Array, vector
from robot_mechanics.errors import InputError
from robot_mechanics.ros.conversions import pose_matrix, xyz
from robot_mechanics.ros.node import RobotNode
from robot_mechanics.runtime.controller import Controller

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
WARNING_LIFETIME = 2.0  # s


class StreamInputs:
    """Brings each message into the base frame. One that cannot be used becomes a warning."""

    def __init__(self, node: RobotNode, controller: Controller) -> None:
        self._node, self._controller = node, controller
        self._warning, self._warned_at = "", 0.0
        self._subscribe(PoseStamped, "target_pose", self._take_pose)
        self._subscribe(TwistStamped, "target_twist", self._take_twist)
        self._subscribe(WrenchStamped, "target_wrench", self._take_wrench)

    @property
    def warnings(self) -> list[str]:
        recent = self._warning and time.monotonic() - self._warned_at < WARNING_LIFETIME
        return [self._warning] if recent else []

    def _subscribe(self, kind: Any, topic: str, take: Callable[[Any], None]) -> None:
        def receive(message: Any) -> None:
            try:
                take(message)
            except InputError as error:
                self._warning, self._warned_at = f"{topic} is ignored: {error}", time.monotonic()

        self._node.create_subscription(kind, f"~/{topic}", receive, NEWEST)

    def _take_pose(self, message: PoseStamped) -> None:
        pose = self._place(message.header.frame_id) @ pose_matrix(message.pose)
        self._controller.stream(self._controller.streams.set_pose, pose)

    def _take_twist(self, message: TwistStamped) -> None:
        twist = self._turn(message.header.frame_id, message.twist.linear, message.twist.angular)
        self._controller.stream(self._controller.streams.set_twist, twist)

    def _take_wrench(self, message: WrenchStamped) -> None:
        wrench = self._turn(message.header.frame_id, message.wrench.force, message.wrench.torque)
        self._controller.stream(self._controller.streams.set_wrench, wrench)

    def _turn(self, frame: str, linear: Vector3, angular: Vector3) -> Array:
        parts = vector(np.concatenate([xyz(linear), xyz(angular)]), 6, "the message").reshape(2, 3)
        return (parts @ self._place(frame)[:3, :3].T).ravel()

    def _place(self, frame: str) -> Array:
        """One of the robot's own links. Listening to tf2 would take time from the loop."""
        robot, controller = self._node.robot, self._controller
        q = controller.cycle.q.copy() if controller.started else robot.home
        return robot.fk(q, frame=frame.lstrip("/") or robot.base)
