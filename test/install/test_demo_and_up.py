"""``demo`` and ``up`` as a user runs them, with every node in a process of its own."""

import json
import os
import signal
import socket
import time

import numpy as np
import pytest

from robot_mechanics import InputError, Robot
from robot_mechanics.cli.main import main
from robot_mechanics.standalone.network import own_domain

pytest.importorskip("rclpy")
pytestmark = pytest.mark.ros


@pytest.mark.once
def test_the_demo_reaches_every_goal(session):
    """The Panda's demo is the tutorial's first command."""
    status, out, err = session.run("demo", "--robot", "ur5e", "--goals", "2", "--json")
    assert status == 0, out + err
    report = json.loads(out)
    first, second = (np.array(goal["target"]) for goal in report["goals"])
    assert np.linalg.norm(first[:3, 3] - second[:3, 3]) > 0.05
    for goal in report["goals"]:
        assert goal["position_error"] < 1e-4 and goal["rotation_error"] < 1e-3
    assert (session.folder / "demo_ur5e.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.once
def test_the_demo_carries_the_box_to_its_target(session):
    status, out, err = session.run("demo", "--pick", "--json")
    assert status == 0, out + err
    assert json.loads(out)["box"] == pytest.approx([0.5, 0.25, 0.02], abs=2e-3)


@pytest.mark.once
def test_a_missed_goal_is_in_the_table_and_the_exit_status(session):
    law = "--law", "gravity_compensation"
    status, out, err = session.run("demo", "--goals", "1", *law, session.coarse)
    assert status == 1, out + err
    assert "MISSED" in out and "0 of 1 goals" in out


@pytest.mark.once
def test_a_robot_without_inertias_is_refused_torque_and_driven_by_position(session):
    (session.folder / "bare.yaml").write_text(
        "convention: standard\nangles: degrees\njoints: [{a: 0.4}, {a: 0.3}]\n"
    )
    status, _, err = session.run("demo", "--robot", "bare.yaml", "--output", "effort")
    assert status == 2 and "needs an <inertial>" in err and "Starting" not in err
    status, out, err = session.run("demo", "--robot", "bare.yaml", "--goals", "2", session.coarse)
    assert status == 0 and "2 of 2 goals" in out, out + err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--start", "0", "-1e-3"], "--start"),
        (["--plot", "no/such/folder.png"], "folder.png"),
        (["--config", "stiff"], "elastic"),
        (["--pick", "--sim", "builtin"], "needs --sim mujoco"),
        (["--pick", "--robot", "ur5e"], "needs a gripper"),
        (["--gui"], "only Gazebo"),
        (["--law", "magic"], "computed_torque"),
    ],
)
def test_bad_options_name_the_cause(session, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(session.folder)
    assert main(["demo", *words]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.once
def test_ctrl_c_in_mid_demo_leaves_nothing(session):
    process = session.start("demo", session.coarse)
    assert any(line.startswith("Goal 2") for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


def test_up_serves_other_processes_refuses_a_twin_and_ends_on_ctrl_c(session):
    from robot_mechanics.ros.client import ArmClient

    robot = Robot.bundled("ur5e")
    start = robot.home + 0.2
    with session.up("--robot", "ur5e", "--namespace", "left", "--start", *map(str, start)) as up:
        with ArmClient("left", timeout=120.0) as arm:
            np.testing.assert_allclose(arm.tool_pose(), robot.fk(start), atol=1e-3)
            result = arm.move_to_pose(robot.fk(robot.home))
        assert result.status == result.SUCCEEDED, result.message
        status, _, err = session.run("up", "--namespace", "left")
        assert status == 2 and "already publishes /left/joint_states" in err
        up.send_signal(signal.SIGINT)
        assert "Traceback" not in up.communicate()[1]
        assert up.returncode == 0


@pytest.mark.once
def test_of_two_ups_one_is_refused_and_the_nodes_do_not_outlive_the_other(session):
    with own_domain():
        both = [session.start("up", session.coarse) for _ in range(2)]
        refused, running = sorted(both, key=lambda up: "is up" in up.stdout.readline())
        assert "already publishes /joint_states" in refused.stderr.readline()
        assert (refused.wait(), len(session.processes())) == (2, 5)
        running.kill()
        running.communicate()
        deadline = time.monotonic() + 60
        while session.processes() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert not session.processes()


def test_up_leaves_the_joint_states_of_a_driver_alone():
    from sensor_msgs.msg import JointState

    from robot_mechanics.cli.up import _require_vacancy
    from support.ros import Graph

    with Graph() as graph, socket.socket(socket.AF_UNIX) as holder:
        topic = graph.node.create_publisher(JointState, "/driven/joint_states", 1).topic_name
        with pytest.raises(InputError, match=f"already publishes {topic}"):
            _require_vacancy("driven", holder)


@pytest.mark.once
def test_up_ends_the_other_nodes_when_one_dies(session):
    with session.up() as up:
        (pid,) = (pid for pid, line in session.processes().items() if "ros.controller" in line)
        os.kill(pid, signal.SIGKILL)
        assert "the node controller ended with status -9" in up.communicate()[1]
        assert up.returncode == 2
