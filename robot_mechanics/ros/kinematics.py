"""The ``kinematics`` node: the tool's pose, twist, Jacobian and manipulability."""

from __future__ import annotations

import sys
from collections import deque

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from robot_mechanics_interfaces.msg import Jacobian
from std_msgs.msg import Float64, Header
from visualization_msgs.msg import MarkerArray

from robot_mechanics._checks import Array
from robot_mechanics.kinematics import manipulability
from robot_mechanics.ros import markers, qos
from robot_mechanics.ros.conversions import pose_message, vector_message
from robot_mechanics.ros.measured import MeasuredArm
from robot_mechanics.ros.node import RobotNode, run_node
from robot_mechanics.ros.parameters import Parameter

PARAMETERS = (
    Parameter("rate", 50.0, "Most outputs a second.", low=1.0, high=1000.0),
    Parameter("marker_rate", 15.0, "Most marker updates a second.", low=0.1, high=100.0),
    Parameter("trail_length", 1.5, "Length of the actual path that is drawn (m).", 0.0, 20.0),
)

_TRAIL_STEP = 0.005  # m between points of the actual path


class KinematicsNode(RobotNode):
    """Publishes in the base frame, with the stamp of the joint state that was used."""

    def __init__(self) -> None:
        super().__init__("kinematics", PARAMETERS)
        self._tip = self.robot.tip
        self._arm = MeasuredArm(self)
        self._trail: deque[Array] = deque(maxlen=round(self.settings["trail_length"] / _TRAIL_STEP))
        self._pose = self.create_publisher(PoseStamped, "~/pose", qos.RELIABLE)
        self._twist = self.create_publisher(TwistStamped, "~/twist", qos.RELIABLE)
        self._jacobian = self.create_publisher(Jacobian, "~/jacobian", qos.RELIABLE)
        self._manipulability = self.create_publisher(Float64, "~/manipulability", qos.RELIABLE)
        self._markers = self.create_publisher(MarkerArray, "~/markers", qos.RELIABLE)
        self.create_wall_timer(1.0 / self.settings["rate"], self._publish)
        self.create_wall_timer(1.0 / self.settings["marker_rate"], self._publish_markers)

    def _publish(self) -> None:
        if not self._arm.poll() or (state := self._arm.state) is None:
            return
        robot = self.robot
        header = Header(stamp=self._arm.stamp, frame_id=robot.base)
        pose, jacobian = robot.fk(state.q), robot.jacobian(state.q)
        linear, angular = map(vector_message, np.split(jacobian @ state.v, 2))
        self._pose.publish(PoseStamped(header=header, pose=pose_message(pose)))
        self._twist.publish(
            TwistStamped(header=header, twist=Twist(linear=linear, angular=angular))
        )
        names, data = list(robot.joint_names), jacobian.ravel().tolist()
        self._jacobian.publish(Jacobian(header=header, tip=self._tip, joint_names=names, data=data))
        self._manipulability.publish(Float64(data=float(manipulability(robot, state.q))))
        if not self._trail or np.linalg.norm(pose[:3, 3] - self._trail[-1]) >= _TRAIL_STEP:
            self._trail.append(pose[:3, 3])

    def _publish_markers(self) -> None:
        state, robot = self._arm.state, self.robot
        if state is None or not self._markers.get_subscription_count():
            return
        overlays = [
            markers.tool_marker(robot.base, robot.fk(state.q)),
            markers.ellipsoid_marker(robot, state.q),
            markers.path_marker(robot.base, "actual_path", self._trail),
        ]
        self._markers.publish(MarkerArray(markers=overlays))


def main() -> int:
    return run_node(KinematicsNode)


if __name__ == "__main__":
    sys.exit(main())
