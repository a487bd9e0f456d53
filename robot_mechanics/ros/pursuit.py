"""One action goal, from its sending to its end.

Fast DDS drops an answer to a client that it has not found yet, while the goal runs on. So nothing
here needs the acceptance: the goal has an id of our own, by which it is cancelled and asked for.
"""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from unique_identifier_msgs.msg import UUID

REJECTED = "rejected the goal; its log says why"


class Pursuit:
    """Call it in the executor's thread. Another thread may wait for ``ended``."""

    def __init__(
        self,
        client: ActionClient,
        *,
        on_feedback: Callable[[Any], None] | None = None,
        on_news: Callable[[], None] = lambda: None,
    ) -> None:
        self.client, self._feedback, self._on_news = client, on_feedback, on_news
        self._handle = _new_handle(client)
        self.is_sent = False
        self.answered = False  # the server has shown that it got the goal
        self.ended = threading.Event()
        # The server's response, None for a rejection, or what `on_feedback` raised.
        self.outcome: Any = None
        self._heard = self._cancelled = False

    def send(self, goal: Any) -> None:
        sent = self.client.send_goal_async(goal, self._take_feedback, self._handle.goal_id)
        sent.add_done_callback(self._take_answer)
        self.is_sent = True

    def cancel(self) -> None:
        """Also a goal that the server gets only later."""
        self._cancelled = True
        self._handle.cancel_goal_async()

    def greet(self) -> Any:
        """A future that any live server fulfils at once, since it asks for a made-up goal."""
        return _new_handle(self.client).get_result_async()

    def probe(self) -> None:
        """Find out whether a server is there, and whether it still knows the goal."""
        self.greet().add_done_callback(self._hear)
        self._ask()

    def was_heard(self) -> bool:
        """Whether the server gave a sign of life since the last call."""
        heard, self._heard = self._heard, False
        return heard

    def _ask(self) -> None:
        known = self.answered  # or else the question may overtake the goal

        def take(done: Any) -> None:
            if known or done.result().status != GoalStatus.STATUS_UNKNOWN:
                self._end(done.result())

        self._handle.get_result_async().add_done_callback(take)

    def _hear(self, _: Any) -> None:
        self._heard = True

    def _take_answer(self, sent: Any) -> None:
        if sent.result().accepted:
            self._note_receipt()
        else:
            self._end(None)

    def _take_feedback(self, message: Any) -> None:
        self._hear(message)
        self._note_receipt()
        try:
            if self._feedback is not None and not self.ended.is_set():
                self._feedback(message.feedback)
        except Exception as error:
            self._end(error)

    def _note_receipt(self) -> None:
        if self.answered:
            return
        self.answered = True
        self._ask()
        if self._cancelled:
            self.cancel()
        self._on_news()

    def _end(self, outcome: Any) -> None:
        if not self.ended.is_set():
            self.answered, self.outcome = True, outcome
            self.ended.set()
            self._on_news()


def _new_handle(client: ActionClient) -> ClientGoalHandle:
    return ClientGoalHandle(client, UUID(uuid=list(uuid.uuid4().bytes)), None)
