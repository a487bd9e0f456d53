"""The launch files under the real ``ros2 launch``, wherever that is installed."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.standalone.network import own_domain

pytest.importorskip("launch_ros")
pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command"),
]

LAUNCH = Path(__file__).resolve().parents[2] / "launch"


def command(file, *arguments):
    return ["ros2", "launch", str(LAUNCH / f"{file}.launch.py"), *arguments]


@contextmanager
def launched(file, nodes, *arguments):
    """Yields the nodes' process ids once they are ready, then presses Ctrl-C."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    variables = {**os.environ, "PYTHONUNBUFFERED": "1"}
    process = subprocess.Popen(
        command(file, *arguments), env=variables, start_new_session=True, **pipes
    )
    output, pids = "", {}
    try:
        for line in process.stdout:
            output += line
            if "process started with pid" in line:
                pids[line.split("[")[2].rpartition("-")[0]] = int(line.split("[")[3].strip("]\n"))
            if output.count("]: ready") == len(nodes):
                break
        assert set(pids) == set(nodes) and process.poll() is None, output
        yield pids
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
        output += process.communicate()[0]
        print(output)
    assert "Traceback" not in output
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids.values())


@pytest.fixture(autouse=True)
def _private_graph(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    with own_domain():
        yield


@pytest.mark.parametrize("file", ["sim", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_a_launched_simulation_reaches_a_goal(file):
    from robot_mechanics.ros.client import ArmClient

    if file == "gazebo":
        pytest.importorskip("gz.sim8")
    robot = Robot.bundled("ur5e")
    start = robot.home + 0.2
    arguments = ["robot:=ur5e", "namespace:=left", "use_sim_time:=true"]
    arguments.append(f"start:={','.join(map(str, start))}")
    nodes = ["kinematics", "ik_server", "controller", "simulator"]
    with launched(file, nodes, *arguments), ArmClient("left", timeout=120.0) as arm:
        np.testing.assert_allclose(arm.tool_pose(), robot.fk(start), atol=1e-3)
        result = arm.move_to_pose(robot.fk(robot.home))
        assert result.status == result.SUCCEEDED, result.message
        assert arm.node.count_publishers("/clock") == 1


def test_hardware_gets_its_profile_and_topics_and_keeps_the_guard_when_the_controller_dies():
    from robot_mechanics.ros.client import ArmClient

    arguments = ["robot:=panda", "profile:=franka", "joint_states:=fast/joint_states"]
    nodes = ["kinematics", "ik_server", "controller", "guard"]
    with launched("hardware", nodes, *arguments) as pids, ArmClient(timeout=120.0) as arm:
        assert arm.get_parameter("controller", "robot_adds_gravity") is True
        arm.get_parameter("guard", "robot")
        assert arm.node.count_publishers("effort_controller/commands") > 0
        assert arm.node.count_subscribers("fast/joint_states") >= 2
        assert arm.node.count_subscribers("joint_states") == 0
        os.kill(pids["controller"], signal.SIGKILL)
        while Path(f"/proc/{pids['controller']}").exists():
            arm.get_parameter("guard", "robot")
        for _ in range(100):
            assert arm.get_parameter("guard", "robot_adds_gravity") is True


def test_a_position_controlled_arm_needs_no_controller_of_ours():
    from robot_mechanics.ros.client import ArmClient

    arguments = ["robot:=ur5e", "trajectory_controller:=arm_controller"]
    with launched("hardware", ["kinematics", "ik_server"], *arguments), ArmClient() as arm:
        action = arm.get_parameter("ik_server", "trajectory_action")
        assert action == "arm_controller/follow_joint_trajectory"


@pytest.mark.parametrize(
    ("file", "argument", "cause"),
    [
        ("hardware", "robot:=panda", "choose a profile"),
        ("hardware", "profile:=kuka", "franka"),
        ("sim", "robot:=pamda", "ur5e"),
        ("sim", "rviz:=yes", "true"),
        ("sim", "start:=0,zero", "not a list of numbers"),
    ],
)
def test_a_bad_argument_starts_nothing(file, argument, cause):
    result = subprocess.run(command(file, argument), capture_output=True, text=True, timeout=120)
    assert result.returncode != 0
    assert cause in result.stdout + result.stderr
    assert "process started" not in result.stdout
