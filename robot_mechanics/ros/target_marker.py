"""The ``target_marker`` node: a 6-DoF handle in RViz, whose release moves the arm there."""

from __future__ import annotations

import sys

import numpy as np
from geometry_msgs.msg import PoseStamped, Quaternion
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile
from robot_mechanics_interfaces.action import MoveToPose
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
)

from robot_mechanics._checks import Array
from robot_mechanics.errors import MissingDependencyError
from robot_mechanics.ros.conversions import pose_message
from robot_mechanics.ros.markers import has_moved
from robot_mechanics.ros.measured import MeasuredArm
from robot_mechanics.ros.node import RobotNode, run_node
from robot_mechanics.ros.parameters import Parameter
from robot_mechanics.ros.pursuit import Pursuit

PARAMETERS = (
    Parameter("size", 0.25, "Diameter of the handle (m).", low=0.01, high=10.0),
    Parameter("straight_line", False, "Whether the tool moves along a line.", live=True),
)

_HALF = float(np.sqrt(0.5))
# A control acts along its own x axis. These turn that onto x, y and z.
_AXES = {
    "x": Quaternion(w=1.0),
    "y": Quaternion(w=_HALF, z=_HALF),
    "z": Quaternion(w=_HALF, y=-_HALF),
}
_MODES = {
    "move": InteractiveMarkerControl.MOVE_AXIS,
    "rotate": InteractiveMarkerControl.ROTATE_AXIS,
}


class TargetMarkerNode(RobotNode):
    """The handle sits on the tool, except while it is held or its goal is under way."""

    def __init__(self) -> None:
        try:
            from interactive_markers import InteractiveMarkerServer
        except ImportError:
            raise MissingDependencyError(
                "target_marker needs the ROS package interactive_markers. "
                "Without RViz, use robot-mechanics up --view"
            ) from None
        super().__init__("target_marker", PARAMETERS)
        self._arm = MeasuredArm(self)
        self._mover = ActionClient(self, MoveToPose, "move_to_pose")
        # With the default depth of 1, a later message could push the release out of the queue.
        self._server = InteractiveMarkerServer(
            self, "target_marker", feedback_sub_qos=QoSProfile(depth=100)
        )
        self._shown: Array | None = None
        self._held = False
        self._latest: Pursuit | None = None  # the newest goal, until it ends
        self._note = ""
        self.create_wall_timer(0.1, self._follow_tool)

    def release(self) -> None:
        self._server.shutdown()
        self._mover.destroy()

    def _follow_tool(self) -> None:
        self._arm.poll()
        if self._latest is not None and not self._mover.server_is_ready():
            self._finish("the ik_server has gone")
        if self._arm.state is None or self._held or self._latest is not None:
            return
        pose = self.robot.fk(self._arm.state.q)
        if self._shown is None:
            self._server.insert(self._marker(pose), feedback_callback=self._on_feedback)
        elif has_moved(self._shown, pose):
            self._server.setPose("target", pose_message(pose))
        else:
            return
        self._shown = pose
        self._server.applyChanges()

    def _marker(self, pose: Array) -> InteractiveMarker:
        marker = InteractiveMarker(
            name="target",
            description=self._note,
            pose=pose_message(pose),
            scale=self.settings["size"],
        )
        marker.header.frame_id = self.robot.base
        # RViz gives arrows and rings to controls that bring no shapes of their own.
        marker.controls = [
            InteractiveMarkerControl(name=f"{verb}_{axis}", orientation=turn, interaction_mode=mode)
            for axis, turn in _AXES.items()
            for verb, mode in _MODES.items()
        ]
        return marker

    def _on_feedback(self, feedback: InteractiveMarkerFeedback) -> None:
        if feedback.event_type == feedback.MOUSE_DOWN:
            self._held = True
        if feedback.event_type != feedback.MOUSE_UP:
            return
        self._held = False
        if not self._mover.server_is_ready():
            self._finish("no ik_server is running")
            return
        target = PoseStamped(pose=feedback.pose)
        target.header.frame_id = feedback.header.frame_id
        straight = self.settings["straight_line"]
        goal = MoveToPose.Goal(target=target, straight_line=straight, detour=not straight)
        self._latest = Pursuit(self._mover, on_news=self._heed_end)
        self._latest.send(goal)

    def _heed_end(self) -> None:
        if self._latest is not None and self._latest.ended.is_set():
            result = self._latest.outcome.result  # The ik_server rejects no goal.
            self._finish("" if result.status == result.SUCCEEDED else result.message)

    def _finish(self, note: str) -> None:
        """Put the handle back on the tool, with ``note`` above it."""
        self._latest, self._shown, self._note = None, None, note


def main() -> int:
    return run_node(TargetMarkerNode)


if __name__ == "__main__":
    sys.exit(main())
