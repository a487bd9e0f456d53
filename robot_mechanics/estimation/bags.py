"""Joint states from a ROS 2 bag, read with the rosbags library."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_mechanics.errors import InputError, MissingDependencyError, RobotMechanicsError
from robot_mechanics.estimation.joint_columns import choose_topic
from robot_mechanics.estimation.progress import Progress
from robot_mechanics.estimation.tables import Columns

_JOINT_STATE = "sensor_msgs/msg/JointState"
_FIELDS = ("position", "effort", "velocity")


def is_bag(path: Path) -> bool:
    """Whether the path is a bag's folder or one of its files."""
    return path.is_dir() or path.suffix.lower() in (".mcap", ".db3") or path.name == "metadata.yaml"


def read_bag(
    path: Path, joint_names: Sequence[str], topic: str | None, progress: Progress
) -> Columns:
    """Columns: time of reception, stamp, then every joint's position, effort and velocity.

    Rows are numbered as the topic's messages are, from 1. Fields that a message lacks are NaN, and
    messages about other joints only are left out.
    """
    values, numbers = array("d"), array("d")
    others: set[str] = set()
    absent = [np.nan] * len(joint_names)
    for number, (received, message) in enumerate(_messages(path, topic, progress), 1):
        places = {name: i for i, name in enumerate(message.name)}
        lacking = [joint for joint in joint_names if joint not in places]
        if len(lacking) == len(joint_names):
            others.update(places)
            continue
        if lacking:
            raise InputError(
                f"{path}, row {number}: the message lacks {', '.join(lacking)} "
                "(--tip and --base choose the joints)"
            )
        numbers.append(number)
        values.extend((received, message.header.stamp.sec + message.header.stamp.nanosec / 1e9))
        for field in _FIELDS:
            given = getattr(message, field).tolist()
            whole = len(given) == len(message.name)
            values.extend([given[places[joint]] for joint in joint_names] if whole else absent)
    if not numbers:
        raise InputError(
            f"{path} has no state of {', '.join(joint_names)}. "
            f"Its joints are: {', '.join(sorted(others)) or 'none'}"
        )
    titles = ["time", "stamp", *(f"{joint}/{field}" for field in _FIELDS for joint in joint_names)]
    return Columns(path, titles, np.array(values).reshape(len(numbers), -1), np.array(numbers))


def _messages(path: Path, topic: str | None, progress: Progress) -> Iterator[tuple[float, Any]]:
    try:
        from rosbags.rosbag2 import Reader
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise MissingDependencyError(
            "reading a bag needs rosbags: pip install 'robot_mechanics[bags]'"
        ) from None

    # JointState has been the same in every distribution, and older bags hold no definitions.
    types = get_typestore(Stores.ROS2_JAZZY)
    try:
        with Reader(path.parent if path.name == "metadata.yaml" else path) as reader:
            streams = [each for each in reader.connections if each.msgtype == _JOINT_STATE]
            if not streams:
                raise InputError(
                    f"{path} has no JointState topic. Its topics are: "
                    f"{', '.join(sorted(reader.topics)) or 'none'}"
                )
            topic = choose_topic(sorted({each.topic for each in streams}), topic, str(path))
            streams = [each for each in streams if each.topic == topic]
            total = max(sum(each.msgcount for each in streams), 1)
            for count, (_, received, data) in enumerate(reader.messages(streams)):
                if count % 4096 == 0:
                    progress("reading", count / total)
                yield received / 1e9, types.deserialize_cdr(data, _JOINT_STATE)
    except RobotMechanicsError:
        raise
    except Exception as error:  # A damaged bag fails in SQLite, zstd, struct or rosbags itself.
        raise InputError(
            f"cannot read {path} as a ROS 2 bag: {error or type(error).__name__}"
        ) from None
