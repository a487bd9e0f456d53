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

    def __init__(
        self,
        node: Node,
        kind: Any,
        topic: str,
        profile: QoSProfile = qos.SENSOR,
        *,
        beside: PolledTopic | None = None,
    ) -> None:
        """A message on the topic ``beside`` also ends a wait, and sets ``beside_is_ready``."""
        self._node, self._kind, self._beside = node, kind, beside
        self.beside_is_ready = False
        self._depth = profile.depth
        self._subscription = node.create_subscription(
            kind, topic, lambda message: None, profile, callback_group=_NeverScheduled()
        )
        self._handle = self._subscription.handle
        self._wait_set = rclpy_implementation.WaitSet(2, 0, 0, 0, 0, 0, node.context.handle)
        self.name: str = self._subscription.topic_name

    def wait(self, timeout: float) -> bool:
        """True as soon as there is a message, or False after ``timeout`` seconds."""
        wait_set = self._wait_set
        wait_set.clear_entities()
        wait_set.add_subscription(self._handle)
        if self._beside is not None:
            wait_set.add_subscription(self._beside._handle)
        wait_set.wait(max(int(timeout * 1e9), 0))
        self.beside_is_ready = self._beside is not None and wait_set.is_ready("subscription", 1)
        return bool(wait_set.is_ready("subscription", 0))

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def take(self) -> list[Any]:
        """The messages not yet taken, oldest first: at most the profile's depth."""
        return self._take(raw=False)

    def take_serialized(self) -> list[bytes]:
        return self._take(raw=True)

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
