"""The loop's two messages as bytes. Making message objects of them costs more than the control.

rclpy reads or writes the first message of each shape. Those that follow differ from it only in
their numbers, whose places are then known.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from robot_mechanics._checks import Array

_LITTLE_ENDIAN_CDR = b"\x00\x01"
_BODY = 4  # bytes before the first field; each field is aligned to its size from here
_MOST_SHAPES = 64


class _Shape(NamedTuple):
    names: list[str]
    fixed: struct.Struct  # the encoding, the texts and the lengths, without the padding
    expected: tuple[bytes | int, ...]
    numbers: struct.Struct  # the stamp, the positions and the velocities
    positions: int


class StateReader:
    def __init__(self) -> None:
        self._shapes: dict[int, list[_Shape]] = {}

    def read(self, data: bytes) -> tuple[list[str], Sequence[float], Sequence[float], int, int]:
        """A JointState's names, positions, velocities, and its stamp's seconds and nanoseconds."""
        for names, fixed, expected, numbers, count in self._shapes.get(len(data), ()):
            if fixed.unpack_from(data) == expected:
                values = numbers.unpack_from(data)
                return names, values[2 : 2 + count], values[2 + count :], values[0], values[1]
        message = deserialize_message(data, JointState)
        if sum(map(len, self._shapes.values())) >= _MOST_SHAPES:
            self._shapes.clear()
        if data.startswith(_LITTLE_ENDIAN_CDR):
            self._shapes.setdefault(len(data), []).append(_shape_of(message, data))
        stamp = message.header.stamp
        return message.name, message.position, message.velocity, stamp.sec, stamp.nanosec


def _shape_of(message: JointState, data: bytes) -> _Shape:
    fixed, numbers, at = "<2s10x", "<4xiI", 8

    def add(code: str, size: int, alignment: int, *, varies: bool = False) -> None:
        nonlocal fixed, numbers, at
        padding = -at % alignment if size else 0
        fixed += f"{padding}x" + (f"{size}x" if varies else code)
        numbers += f"{padding}x" + (code if varies else f"{size}x")
        at += padding + size

    def add_text() -> None:
        add("I", 4, 4)
        (length,) = struct.unpack_from("<I", data, _BODY + at - 4)
        add(f"{length}s", length, 1)

    add_text()
    add("I", 4, 4)
    for _ in message.name:
        add_text()
    for values in (message.position, message.velocity):
        add("I", 4, 4)
        add(f"{len(values)}d", 8 * len(values), 8, varies=True)
    reader = struct.Struct(fixed)
    expected, count = reader.unpack_from(data), len(message.position)
    return _Shape(list(message.name), reader, expected, struct.Struct(numbers), count)


class CommandWriter:
    def __init__(self, dof: int) -> None:
        self._dof = dof
        self._parts: dict[int, tuple[bytes, bytes]] = {}

    def write(self, command: Array, label: str) -> bytes:
        """A Float64MultiArray with one dimension, which has this label."""
        text = label.encode()
        if len(text) not in self._parts:
            mark, dof = "#" * len(text), self._dof
            blank = Float64MultiArray(data=[-1.0] * dof)
            blank.layout.dim = [MultiArrayDimension(label=mark, size=dof, stride=dof)]
            data = serialize_message(blank)
            start = data.index(mark.encode() + b"\0", _BODY + 8)
            end = data.rindex(struct.pack(f"{dof}d", *blank.data))
            self._parts[len(text)] = data[:start], data[start + len(text) : end]
        before, between = self._parts[len(text)]
        return before + text + between + command.tobytes()
