"""The interfaces as they are built for ROS 2 from wheels."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from robot_mechanics.standalone.interfaces import wheel_version

pytest.importorskip("rclpy")
pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(not wheel_version(), reason="a ROS installation has its own control_msgs"),
]

# Of the real control_msgs, by the major version of rclpy: Jazzy's and Kilted's.
HASHES = {
    "FollowJointTrajectory": {
        "7": "RIHS01_738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6",
        "9": "RIHS01_ff29901b2693f5deb847e96084a1c2cdb26e70b7c847be21859b70a55fb29cf0",
    },
    "GripperCommand": dict.fromkeys(
        "79", "RIHS01_e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84"
    ),
}

BUILD = """
import os, sys
from pathlib import Path
from robot_mechanics.standalone.interfaces import built
print(built("tiny_msgs", Path(sys.argv[1]), Path(sys.argv[2]), dict(os.environ)))
"""


@pytest.mark.parametrize("action", HASHES)
def test_an_action_has_the_type_hash_of_the_real_one(action):
    from ament_index_python import get_package_share_directory

    share = Path(get_package_share_directory("control_msgs"))
    described = json.loads((share / "action" / f"{action}.json").read_text())
    hashes = {each["type_name"]: each["hash_string"] for each in described["type_hashes"]}
    assert hashes[f"control_msgs/action/{action}"] == HASHES[action][wheel_version().split(".")[0]]


@pytest.mark.once
def test_a_killed_build_and_two_at_once_leave_one_whole_result(tmp_path):
    source, cache = tmp_path / "source", tmp_path / "cache"
    (source / "msg").mkdir(parents=True)
    (source / "msg" / "Tiny.msg").write_text("float64 value\n")
    for name in ("CMakeLists.txt", "package.xml"):
        text = (Path(__file__).resolve().parents[2] / "interfaces" / name).read_text()
        (source / name).write_text(text.replace("robot_mechanics_interfaces", "tiny_msgs"))

    def start():
        command = [sys.executable, "-c", BUILD, source, cache]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, start_new_session=True, **pipes)

    with start() as victim:
        assert any("%" in line for line in victim.stderr), "no progress was shown"
        os.killpg(victim.pid, signal.SIGKILL)
    assert not list(cache.glob("tiny_msgs-*"))

    outputs = [process.communicate() for process in (start(), start())]
    (prefix,) = (path for path in cache.iterdir() if path.is_dir())
    assert [out.strip() for out, _ in outputs] == [str(prefix)] * 2
    assert sum("Building" in err for _, err in outputs) == 1

    use = "from tiny_msgs.msg import Tiny; from rclpy.serialization import serialize_message as s"
    variables = {
        **os.environ,
        "PYTHONPATH": str(prefix / "python"),
        "LD_LIBRARY_PATH": f"{prefix / 'lib'}:{os.environ['LD_LIBRARY_PATH']}",
    }
    code = f"{use}; print(s(Tiny(value=1.0)).hex())"
    assert "f03f" in subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
