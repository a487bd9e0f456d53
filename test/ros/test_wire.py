"""The loop's own reading and writing of bytes, against rclpy's."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robot_mechanics.ros import wire

pytestmark = pytest.mark.ros


def test_states_of_any_shape_read_as_rclpy_reads_them(monkeypatch):
    rng, reader, decoded = np.random.default_rng(0), wire.StateReader(), []
    count = lambda *args: decoded.append(1) or deserialize_message(*args)  # noqa: E731
    monkeypatch.setattr(wire, "deserialize_message", count)
    for _ in range(300):
        names = ["é" * rng.integers(2) + "ab"[rng.integers(2)] * rng.integers(5) for _ in range(4)]
        names, sizes, frame = names[: rng.integers(5)], rng.integers(0, 5, 3), "x" * rng.integers(6)
        before = len(decoded)
        for _ in range(3):
            q, v, effort = (rng.normal(size=size).tolist() for size in sizes)
            message = JointState(name=names, position=q, velocity=v, effort=effort)
            stamp, message.header.frame_id = message.header.stamp, frame
            stamp.sec, stamp.nanosec = int(rng.integers(-5, 2**31)), int(rng.integers(10**9))
            read = reader.read(serialize_message(message))
            assert [*map(list, read[:3]), *read[3:]] == [names, q, v, stamp.sec, stamp.nanosec]
        assert len(decoded) <= before + 1


@pytest.mark.parametrize("dof", [1, 6, 7, 35])
def test_commands_are_written_as_rclpy_reads_them(dof):
    writer, rng = wire.CommandWriter(dof), np.random.default_rng(0)
    for label in ("guard", *("1234567890123456789"[:size] for size in range(1, 20)), "9", "other"):
        command = rng.normal(size=dof)
        message = deserialize_message(writer.write(command, label), Float64MultiArray)
        assert list(message.data) == command.tolist()
        assert [(x.label, x.size, x.stride) for x in message.layout.dim] == [(label, dof, dof)]
