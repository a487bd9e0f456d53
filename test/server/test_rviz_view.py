"""What RViz would receive and send, with the topics taken from its configuration."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

import yaml
from geometry_msgs.msg import PoseStamped
from visualization_msgs.msg import InteractiveMarkerFeedback, Marker, MarkerArray
from visualization_msgs.srv import GetInteractiveMarkers

from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.ros import qos
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.ros.conversions import pose_matrix, pose_message, xyz
from support.ros import CONFIG, TIMEOUT, Graph

pytestmark = pytest.mark.ros

RVIZ = yaml.safe_load((CONFIG / "arm.rviz").read_text())["Visualization Manager"]


def displays(kind):
    return [each for each in RVIZ["Displays"] if each["Class"] == f"rviz_default_plugins/{kind}"]


def test_the_configured_topics_carry_both_paths_and_the_tool():
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT) as arm:
        graph.start_arm("ur5e", state_timeout=60.0)
        start = arm.tool_pose()
        target = from_xyz_rpy([0.0, 0.0, 0.1]) @ start
        assert arm.move_to_pose(target, straight_line=True, speed_scale=0.2).status == 1
        drawn = {}
        for display in displays("MarkerArray"):
            latched = display["Topic"]["Durability Policy"] == "Transient Local"
            profile = qos.LATCHED if latched else qos.RELIABLE
            pictures = graph.listen(MarkerArray, display["Topic"]["Value"], profile)
            markers = graph.wait_for(pictures.copy)[-1].markers
            drawn.update({each.ns: each for each in markers if each.action == Marker.ADD})
    assert set(drawn) == {"tool", "manipulability", "actual_path", "planned_path"}
    assert {marker.header.frame_id for marker in drawn.values()} == {"base_link"}
    for name in ("planned_path", "actual_path"):
        points = np.array([xyz(point) for point in drawn[name].points])
        assert points[[0, -1]] == pytest.approx(np.array([start, target])[:, :3, 3], abs=0.01)
        assert np.ptp(points[:, :2], axis=0).max() < 1e-3


def test_releasing_the_interactive_marker_moves_the_arm():
    pytest.importorskip("interactive_markers")
    server = displays("InteractiveMarkers")[0]["Interactive Markers Namespace"]
    with Graph() as graph:
        graph.start_arm("panda", "target_marker", state_timeout=60.0)
        poses = graph.listen(PoseStamped, "kinematics/pose")
        feedback = graph.publisher(InteractiveMarkerFeedback, f"{server}/feedback")

        def markers():
            return graph.call(GetInteractiveMarkers, f"{server}/get_interactive_markers").markers

        def drag(pose, *events):
            message = InteractiveMarkerFeedback(marker_name=marker.name, pose=pose_message(pose))
            message.header.frame_id = marker.header.frame_id
            for message.event_type in events:
                feedback.publish(message)

        def tool():
            return pose_matrix(graph.wait_for(lambda: poses)[-1].pose)

        (marker,) = graph.wait_for(markers)
        start = tool()
        assert pose_matrix(marker.pose) == pytest.approx(start, abs=2e-3)
        for mode in (marker.controls[0].MOVE_AXIS, marker.controls[0].ROTATE_AXIS):
            turns = [each.orientation for each in marker.controls if each.interaction_mode == mode]
            axes = [pose_matrix(type(marker.pose)(orientation=turn))[:3, 0] for turn in turns]
            assert np.array(axes) == pytest.approx(np.eye(3))

        target = from_xyz_rpy([0.1, 0.1, 0.0]) @ start
        drag(target, InteractiveMarkerFeedback.MOUSE_DOWN, InteractiveMarkerFeedback.POSE_UPDATE)
        graph.spin(1.0)
        assert tool() == pytest.approx(start, abs=1e-3)
        drag(target, InteractiveMarkerFeedback.MOUSE_UP)
        graph.wait_for(lambda: np.allclose(tool(), target, atol=1e-3), "the tool to arrive")

        drag(from_xyz_rpy([3.0, 0.0, 0.0]), InteractiveMarkerFeedback.MOUSE_UP)
        graph.wait_for(lambda: markers()[0].description, "the refusal")
        assert pose_matrix(markers()[0].pose) == pytest.approx(target, abs=2e-3)
