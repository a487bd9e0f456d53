"""ArmClient and the examples, on whole arms in lockstep: with a user's law, and by position."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Joy

from robot_mechanics import Robot
from robot_mechanics.collision import Box, Cylinder, Mesh, Sphere
from robot_mechanics.errors import InputError, RobotMechanicsError
from robot_mechanics.estimation import read_recording
from robot_mechanics.motion import point_to_point
from robot_mechanics.ros import ArmClient
from robot_mechanics.ros.bringup import simulated_arm
from robot_mechanics.ros.conversions import seconds
from robot_mechanics.ros.obstacles import read_scene, scene_message
from support.contacts import Judge
from support.ros import TIMEOUT, Graph
from support.streams import bare_scene, with_table

pytestmark = pytest.mark.ros

EXAMPLES = Path(__file__).parents[2] / "examples"
PANDA = Robot.bundled("panda")


@pytest.fixture(scope="module", params=["effort", "position"])
def cell(request):
    with Graph() as graph:
        os.environ["PYTHONPATH"] = f"{EXAMPLES}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"
        plans = simulated_arm({"robot": "panda"}, output=request.param)
        law = {"law": "my_law.SpringLaw", "spring_law.frequency": 25.0}
        graph.start_plans(plans, controller=law if request.param == "effort" else {})
        with ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
            until(lambda: arm.state().mode == "holding")
            yield graph, arm, request.param


@pytest.fixture
def arm(cell):
    arm = cell[1]
    until(lambda: arm.state().mode == "holding")
    arm.clear_obstacles()
    way = point_to_point(PANDA, arm.state().reference, PANDA.home + 1e-3, speed_scale=0.5)
    assert arm.follow(way).error_code == 0
    return arm


def until(condition, each=lambda: None):
    deadline = time.monotonic() + TIMEOUT / 4
    while not condition():
        assert time.monotonic() < deadline
        each()


def warned(arm, text):
    return lambda: any(text in each for each in arm.state().warnings)


def example(name, graph):
    return subprocess.Popen([sys.executable, EXAMPLES / name, graph.namespace])


@pytest.mark.once
def test_the_policy_example_arrives(cell, arm):
    assert example("policy_chunks.py", cell[0]).wait(TIMEOUT) == 0
    np.testing.assert_allclose(arm.joint_state().q, PANDA.home + 0.2, atol=0.01)


@pytest.mark.once
def test_the_gamepad_example_moves_the_tool_only_while_its_button_is_held(cell, arm):
    graph, start = cell[0], arm.tool_pose()[:3, 3]
    program = example("gamepad_twist.py", graph)
    try:
        pad = graph.publisher(Joy, "joy")
        left = lambda held: Joy(axes=[0.5, 0, 0, 0, 0, 0], buttons=[0, 0, 0, 0, held])  # noqa: E731
        until(lambda: arm.state().mode == "servoing", lambda: pad.publish(left(0)))
        for _ in range(10):
            pad.publish(left(0))
            assert np.abs(arm.state().velocity).max() < 0.01
        until(lambda: PANDA.fk(arm.state().position)[1, 3] > 0.05, lambda: pad.publish(left(1)))
        until(lambda: arm.state().mode == "holding")
    finally:
        program.send_signal(signal.SIGINT)
    assert program.wait(TIMEOUT) == 0
    np.testing.assert_allclose((arm.tool_pose()[:3, 3] - start)[[0, 2]], 0.0, atol=2e-3)


def test_joint_targets_move_only_the_joints_named_and_refusals_are_warnings(arm):
    arrived = lambda: abs(arm.state().position[1] + 0.5) < 1e-3  # noqa: E731
    until(arrived, lambda: arm.target_joints([-0.5], names=["panda_joint2"]))
    joints = arm.joint_state(["panda_joint4", "panda_joint2"])
    np.testing.assert_allclose(joints.q, [PANDA.home[3], -0.5], atol=3e-3)
    until(warned(arm, "unknown joints: elbow"), lambda: arm.target_joints(v=[1], names=["elbow"]))
    until(warned(arm, "outside its limits"), lambda: arm.target_chunk([PANDA.home + 9], 9.0))


@pytest.mark.once
def test_a_stream_stops_above_an_obstacle_that_a_move_can_then_leave(arm):
    scene, start = with_table("panda", 0.35), arm.tool_pose()
    table = scene.obstacles["table"]
    arm.add_obstacle("table", table.shape, table.pose)
    assert arm.obstacle_names() == ["table"]
    below, path = start + np.outer([0.1, 0, -0.4, 0], [0, 0, 0, 1]), []

    def push():
        arm.target_pose(below)
        path.append(np.array(arm.state().position))

    until(warned(arm, "kept clear of 'table'"), push)
    until(lambda: np.abs(arm.state().velocity).max() < 0.01, push)
    assert Judge(scene).first_collision(np.array(path)) is None
    until(lambda: arm.state().mode == "holding")
    result = arm.move_to_pose(start)
    assert result.status == result.SUCCEEDED, result.message
    arm.remove_obstacle("table")
    with pytest.raises(InputError, match="table"):
        arm.remove_obstacle("table")


def test_a_stopped_arm_takes_no_stream_until_it_is_reset(arm):
    arm.stop()
    until(warned(arm, "stopped until"), lambda: arm.target_joints(v=np.ones(7)))
    np.testing.assert_allclose(arm.joint_state().q, PANDA.home, atol=3e-3)
    braked = seconds(arm.state().header.stamp) + 0.3
    until(lambda: seconds(arm.state().header.stamp) > braked)
    arm.reset()
    assert arm.state().fault == ""


def test_the_laws_are_those_that_were_loaded_at_the_start(cell, arm):
    if cell[2] == "position":
        assert arm.state().law == "drives" and not arm.state().torque
        with pytest.raises(InputError, match="needs output effort"):
            arm.set_parameters("controller", {"law": "slotine_li"})
        return
    assert arm.state().law == "spring_law"
    assert arm.get_parameter("controller", "spring_law.frequency") == 25.0
    for bad in ({"spring_law.frequency": 99.0}, {"law": "json.JSONDecoder"}, {"laws": ["a.B"]}):
        with pytest.raises(RobotMechanicsError):
            arm.set_parameters("controller", bad)
    for law in ("computed_torque", "spring_law"):
        arm.set_parameters("controller", {"law": law, "spring_law.frequency": 24.0})
        until(lambda law=law: arm.state().law == law)


def test_record_saves_the_reference_and_the_command(cell, arm, tmp_path):
    options = ["--namespace", cell[0].namespace, "--wait", "100", "--output", tmp_path / "log.csv"]
    record = [
        sys.executable,
        "-m",
        "robot_mechanics.cli",
        "record",
        "--commands",
        "--duration",
        "2",
    ]
    subprocess.run([*record, *options], check=True, timeout=TIMEOUT)
    table = np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True, deletechars="")
    rows = table[np.isfinite(table["panda_joint4/command"])]
    holding = PANDA.home if cell[2] == "position" else PANDA.gravity_torque(PANDA.home)
    assert len(rows) and np.abs(rows["panda_joint4/command"] - holding[3]).max() < 0.5
    assert np.abs(rows["panda_joint4/reference"] - PANDA.home[3] - 1e-3).max() < 1e-9
    assert len(read_recording(PANDA, tmp_path / "log.csv").q) > len(rows)


def test_a_scene_survives_its_message():
    scene = bare_scene("panda")._checking(bare_scene("panda").link_pairs[::2], 0.01)
    corners = np.vstack([np.zeros(3), 0.2 * np.eye(3)])
    shapes = Box([0.1, 0.2, 0.3]), Sphere(0.1), Cylinder(0.05, 0.4), Mesh(corners, [[1, 2, 3]])
    for number, shape in enumerate(shapes):
        pose = PANDA.fk(PANDA.home + 0.3 * (number + 1))
        scene.add(f"thing{number}", shape, pose, touching=["panda_link7"])
    copy = read_scene(scene_message(scene), bare_scene("panda"), lambda frame: np.eye(4))
    assert copy._margin == 0.01
    assert Judge(copy).distances(PANDA.home) == pytest.approx(Judge(scene).distances(PANDA.home))
