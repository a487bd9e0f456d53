"""One goal of ``ArmClient``, from its sending to its end."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from unique_identifier_msgs.msg import UUID


class Pursuit:
    """Its requests are made in the executor's thread; the caller's thread waits for ``ended``."""

    def __init__(self, client: ActionClient, feedback: Callable[[Any], None] | None) -> None:
        self.client, self._feedback = client, feedback
        # Our own handle can cancel a goal whose acceptance has not come.
        self.handle = _new_handle(client)
        self.ended = threading.Event()
        self.outcome: Any = None  # the server's response, or what the feedback callback raised
        self.sent: Any = None
        self.received = threading.Event()  # the server has shown that it got the goal
        self._heard = False

    def send(self, goal: Any) -> None:
        self.sent = self.client.send_goal_async(goal, self._on_feedback, self.handle.goal_id)
        self.sent.add_done_callback(lambda _: self.received.set())

    def inquire(self) -> None:
        """Fast DDS drops an answer to a client that it has not found yet, and the goal runs on."""

        def note(done: Any) -> None:
            if done.result().status != GoalStatus.STATUS_UNKNOWN:
                self.received.set()

        self.handle.get_result_async().add_done_callback(note)

    def ask(self) -> None:
        """Request the result."""
        self.handle.get_result_async().add_done_callback(lambda done: self._end(done.result()))

    def probe(self) -> None:
        """A server answers at once about a goal that it does not know.

        So a made-up goal shows that one is there, and ours that it is no longer the same one.
        """
        _new_handle(self.client).get_result_async().add_done_callback(self._hear)
        self.ask()

    def was_heard(self) -> bool:
        """Whether the server gave a sign of life since the last call."""
        heard, self._heard = self._heard, False
        return heard

    def cancel(self) -> None:
        self.handle.cancel_goal_async()
        if self.sent is not None and not self.sent.done():  # That may overtake the goal.
            self.sent.add_done_callback(lambda _: self.handle.cancel_goal_async())

    def _hear(self, _: Any) -> None:
        self._heard = True

    def _on_feedback(self, message: Any) -> None:
        self._hear(message)
        self.received.set()
        try:
            if self._feedback is not None and not self.ended.is_set():
                self._feedback(message.feedback)
        except Exception as error:
            self._end(error)

    def _end(self, outcome: Any) -> None:
        if not self.ended.is_set():
            self.outcome = outcome
            self.ended.set()


def _new_handle(client: ActionClient) -> ClientGoalHandle:
    return ClientGoalHandle(client, UUID(uuid=list(uuid.uuid4().bytes)), None)
