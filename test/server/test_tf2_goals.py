"""Goals in frames outside the robot, wherever tf2 is installed."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

pytest.importorskip("tf2_ros")

import tf2_ros
from geometry_msgs.msg import TransformStamped

from robot_mechanics import Robot
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.ros.client import ArmClient
from support.ros import TIMEOUT, Graph

pytestmark = pytest.mark.ros


def test_a_goal_in_a_camera_frame_is_brought_into_the_base():
    robot = Robot.bundled("panda")
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT) as arm:
        graph.start("ik_server", robot="panda", frame_timeout=60.0)
        camera = TransformStamped(child_frame_id="camera")
        camera.header.frame_id = robot.base
        camera.transform.translation.x, camera.transform.translation.z = 0.5, 1.0
        camera.transform.rotation.x, camera.transform.rotation.w = 1.0, 0.0
        broadcaster = tf2_ros.StaticTransformBroadcaster(graph.node)
        broadcaster.sendTransform(camera)

        result = arm.solve_ik(from_xyz_rpy([0.0, 0.1, 0.6]), frame="camera")
        assert result.status == result.SUCCEEDED, result.message
        expected = from_xyz_rpy([0.5, -0.1, 0.4], [np.pi, 0.0, 0.0])
        assert robot.fk(result.solution.position) == pytest.approx(expected, abs=2e-5)

        graph.set_parameters("ik_server", frame_timeout=0.1)
        result = arm.solve_ik(np.eye(4), frame="moon")
        assert result.status == result.INVALID_GOAL
        assert "moon" in result.message and "tf2 says" in result.message
