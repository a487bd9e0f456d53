"""The tutorial's commands, in its order, with what they must leave behind."""

import re
import shlex
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

from visualization_msgs.msg import MarkerArray

from robot_mechanics.ros import ArmClient, qos
from robot_mechanics.ros.conversions import xyz

pytestmark = [pytest.mark.ros, pytest.mark.once]

ROOT = Path(__file__).resolve().parents[2]


def commands():
    """As arguments of robot-mechanics, which is what ./run starts once it has set up."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S)
    for line in "".join(blocks).splitlines():
        assert line.startswith("./run ")
        yield shlex.split(line.removeprefix("./run ").removeprefix("exec robot-mechanics "))


def test_the_tutorial_can_be_followed(session):
    for folder in ("examples", "urdf"):
        (session.folder / folder).symlink_to(ROOT / folder)
    printed = {}
    with ExitStack() as stack:
        for words in commands():
            if words[0] == "up":
                up = stack.enter_context(session.up(*words[1:]))
                stack.callback(up.communicate)
                stack.callback(up.send_signal, signal.SIGINT)
                continue
            status, out, err = session.run(*words)
            assert status == 0, f"{words}\n{out}{err}"
            printed[Path(words[-1]).stem] = out

        reports, deadline = [], time.monotonic() + 60.0
        with ArmClient() as arm:
            arm.node.create_subscription(
                MarkerArray, "simulator/objects", reports.append, qos.LATCHED
            )
            while not reports and time.monotonic() < deadline:
                time.sleep(0.05)
    assert xyz(reports[-1].markers[-1].pose.position) == pytest.approx([0.5, 0.25, 0.02], abs=2e-3)
    assert "ball" in printed["obstacle"].splitlines()[0]
