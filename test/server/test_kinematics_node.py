"""The kinematics node, and with it what all nodes share, over real ROS."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy")

import time

from geometry_msgs.msg import PoseStamped, TwistStamped
from robot_mechanics_interfaces.msg import Jacobian
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from visualization_msgs.msg import MarkerArray

from robot_mechanics import Robot
from robot_mechanics.ros import qos
from robot_mechanics.ros.conversions import pose_matrix, xyz
from support.robots import planar_arm
from support.ros import Graph, time_message

pytestmark = pytest.mark.ros

PLANAR = planar_arm(0.8, 0.6)


def latest_after(graph, messages, send):
    """A message that the node made from what `send` publishes."""
    graph.wait_for(lambda: send() or graph.spin(0.05) or messages)
    return messages[-1]


def test_outputs_match_the_textbook_planar_arm_from_split_and_reordered_states():
    with Graph() as graph:
        description = graph.node.create_publisher(String, "robot_description", qos.LATCHED)
        description.publish(String(data=PLANAR.urdf))
        node = graph.start("kinematics")
        states = graph.publisher(JointState, "joint_states")
        first, second = PLANAR.joint_names
        q1, q2 = np.radians([30.0, 45.0]).tolist()

        def send():
            for message in (
                JointState(name=["finger", second], position=[9.0, q2], velocity=[0.0, 0.0]),
                JointState(name=[first], position=[q1], velocity=[2.0]),
                JointState(name=["wheel"], position=[1.0]),
            ):
                message.header.stamp = time_message(7.0)
                states.publish(message)

        def output(kind, topic):
            return latest_after(graph, graph.listen(kind, f"kinematics/{topic}"), send)

        pose = output(PoseStamped, "pose")
        x, y = 0.8481, 0.9796
        assert xyz(pose.pose.position) == pytest.approx([x, y, 0.0], abs=1e-4)
        assert (pose.header.frame_id, pose.header.stamp.sec) == (PLANAR.base, 7)

        twist = output(TwistStamped, "twist").twist
        assert xyz(twist.linear) == pytest.approx([-2.0 * y, 2.0 * x, 0.0], abs=1e-3)
        assert xyz(twist.angular) == pytest.approx([0.0, 0.0, 2.0])

        jacobian = output(Jacobian, "jacobian")
        J = np.reshape(jacobian.data, (6, 2))
        assert (jacobian.joint_names, jacobian.tip) == ([first, second], PLANAR.tip)
        assert J[:, 0] == pytest.approx([-y, x, 0, 0, 0, 1], abs=1e-4)
        assert output(Float64, "manipulability").data == pytest.approx(
            np.linalg.det(J.T @ J) ** 0.5
        )

        markers = {marker.ns: marker for marker in output(MarkerArray, "markers").markers}
        assert pose_matrix(markers["tool"].pose) == pytest.approx(pose_matrix(pose.pose))
        ellipsoid = markers["manipulability"]
        axes = pose_matrix(ellipsoid.pose)[:3, :3] * xyz(ellipsoid.scale) / 0.5
        assert axes @ axes.T == pytest.approx(J[:3] @ J[:3].T, abs=1e-5)
        assert node.stop() == 0


def test_robot_options_apply_and_spoiled_states_are_left_out():
    with Graph() as graph:
        first, second = PLANAR.joint_names
        node = graph.start(
            "kinematics",
            robot_description=PLANAR.urdf,
            tool=[0.1, 0.0, 0.0, 0.0, 0.0, 0.0],
            locked_joints=second,
            locked_positions=0,
            rate=100,
        )
        states = graph.publisher(JointState, "joint_states")
        poses = graph.listen(PoseStamped, "kinematics/pose")
        spoiled = JointState(name=[first], position=[np.nan])
        graph.wait_for(lambda: states.publish(spoiled) or f"{first} is nan" in node.output)
        assert not poses
        good = JointState(name=[first], position=[0.0])
        pose = latest_after(graph, poses, lambda: states.publish(good))
        assert xyz(pose.pose.position) == pytest.approx([1.5, 0.0, 0.0])
        assert not graph.set_parameters("kinematics", rate=10.0).successful
        assert node.stop(signal.SIGTERM) == 0


def test_an_endless_rail_is_not_wrapped_like_an_angle():
    rail = Robot.from_dh([{"type": "prismatic"}], convention="standard", angles="radians")
    with Graph() as graph:
        graph.start("kinematics", robot_description=rail.urdf)
        states = graph.publisher(JointState, "joint_states")
        poses = graph.listen(PoseStamped, "kinematics/pose")
        near, far = (JointState(name=rail.joint_names, position=[z]) for z in (0.0, 5.0))
        latest_after(graph, poses, lambda: states.publish(near))
        graph.wait_for(lambda: states.publish(far) or poses[-1].pose.position.z != 0.0)
        assert poses[-1].pose.position.z == pytest.approx(5.0)


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"robot": "pandas"}, "panda, ur5e"),
        ({"robot": "panda", "rate": 0}, "'rate' must be finite and in [1, 1000]"),
        ({"robot": "panda", "rate": "fast"}, "'rate' must be a number"),
    ],
)
def test_a_bad_parameter_ends_the_node_with_a_message(parameters, complaint):
    with Graph() as graph:
        node = graph.start("kinematics", wait=False, defaults=False, **parameters)
        graph.wait_for(lambda: node.popen.poll() is not None)
        assert node.popen.returncode == 1
        assert complaint in node.output


def test_ctrl_c_while_waiting_for_the_description_is_clean():
    with Graph() as graph:
        node = graph.start("kinematics", wait=False)
        graph.wait_for(lambda: "waiting for" in node.output)
        assert node.stop() == 0


def test_signals_that_interrupt_their_own_handler_do_not_hang_a_node():
    with Graph() as graph:
        node = graph.start("kinematics", robot="panda").popen
        end = time.monotonic() + 0.5
        while time.monotonic() < end:
            node.send_signal(signal.SIGTERM)
        assert node.wait(60) == 0


def test_repeated_ctrl_c_is_clean_up_to_the_very_end():
    with Graph() as graph:
        node = graph.start("kinematics", robot="panda").popen
        while node.poll() is None:
            node.send_signal(signal.SIGINT)
            time.sleep(0.005)
        assert node.returncode == 0
