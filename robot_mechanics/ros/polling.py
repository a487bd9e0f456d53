"""Reading a fast topic without waking the executor for each message."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

from robot_mechanics.ros import qos


class _NeverScheduled(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class PolledTopic:
    """A subscription that executors leave alone. At 1 kHz, they would spend half a core on it."""

    def __init__(self, node: Node, kind: Any, topic: str, profile: QoSProfile = qos.SENSOR) -> None:
        self._kind = kind
        self._depth = profile.depth
        self._subscription = node.create_subscription(
            kind, topic, lambda message: None, profile, callback_group=_NeverScheduled()
        )
        self._handle = self._subscription.handle
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        self.name: str = self._subscription.topic_name

    def wait(self, timeout: float) -> None:
        """Return when there is a message, or after ``timeout`` seconds."""
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._handle)
        self._wait_set.wait(max(int(timeout * 1e9), 0))

    def take(self) -> list[Any]:
        """The messages not yet taken, oldest first: at most the profile's depth."""
        return self._take(raw=False)

    def take_newest_first(self) -> Iterator[Any]:
        """The same in reverse, decoding only as many as the caller reads."""
        return (deserialize_message(data, self._kind) for data in reversed(self._take(raw=True)))

    def _take(self, *, raw: bool) -> list[Any]:
        messages: list[Any] = []
        handle = self._handle
        with handle:
            while len(messages) < self._depth and (taken := handle.take_message(self._kind, raw)):
                messages.append(taken[0])
        return messages
