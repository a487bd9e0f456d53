"""Sees a goal through for a caller that waits, whatever becomes of its server."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node

from robot_mechanics.errors import RobotMechanicsError
from robot_mechanics.ros import qos
from robot_mechanics.ros.client.connection import QUIET, Connection
from robot_mechanics.ros.pursuit import REJECTED, Pursuit


class ActionConnection(Connection):
    def __init__(self, namespace: str = "", *, node: Node | None = None, timeout: float = 30.0):
        super().__init__(namespace, node=node, timeout=timeout)
        self._alive_until: dict[str, float] = {}  # no action server is replaced any sooner

    def _action(self, kind: type, name: str) -> ActionClient:
        # Kilted's joins the node before it is whole, and would kill an executor that met it then.
        create = partial(ActionClient, self.node, kind, name, **qos.ACTION)
        self._wait(lambda: self.node.executor, name)
        return self._in_executor(lambda: self._endpoint(kind, name, create))

    def _pursue(
        self,
        kind: type,
        name: str,
        goal: Any,
        feedback: Callable[[Any], None] | None = None,
        keep_going: Callable[[], bool] = lambda: True,
    ) -> Any:
        """The server's response. The goal is cancelled once ``keep_going()`` is false."""
        pursuit = Pursuit(self._action(kind, name), on_feedback=feedback)
        self._wait(pursuit.client.server_is_ready, name)
        if time.monotonic() > self._alive_until.get(name, 0.0):
            self._repeat(pursuit.greet, name)
        try:
            self._in_executor(lambda: pursuit.send(goal))
            self._attend(pursuit, name, keep_going)
            if isinstance(pursuit.outcome, Exception):
                raise pursuit.outcome
        except BaseException as failure:
            # The arm must not go on, or start later, with a goal that its caller has given up.
            if not self._closed.is_set():
                self._in_executor(pursuit.cancel)
            if isinstance(failure, KeyboardInterrupt) and pursuit.is_sent:
                self._attend(pursuit, name, lambda: False)
            raise
        self._alive_until[name] = time.monotonic() + QUIET
        if pursuit.outcome is None:
            raise RobotMechanicsError(f"the server of {self._full(name)} {REJECTED}")
        if pursuit.outcome.status == GoalStatus.STATUS_UNKNOWN:
            raise RobotMechanicsError(
                f"the server of {self._full(name)} was restarted and has lost the goal. "
                "The arm still finishes a move that had begun"
            )
        return pursuit.outcome

    def _attend(self, pursuit: Pursuit, name: str, keep_going: Callable[[], bool]) -> None:
        """Wait for the end: for ever, if the server has the goal, lives, and is not to cancel."""
        period, heard_at = min(QUIET, self._timeout / 2), time.monotonic()
        wanted, gone = True, False

        def has_news() -> bool:
            return pursuit.ended.is_set() or (wanted and not keep_going())

        while not pursuit.ended.is_set():
            if wanted and not keep_going():
                wanted, heard_at = False, time.monotonic()
                self._in_executor(pursuit.cancel)
            if self._within(period, has_news, pursuit.ended):
                continue
            if pursuit.was_heard() and pursuit.answered and wanted:
                heard_at = time.monotonic()
            elif gone or time.monotonic() - heard_at > self._timeout + period:
                raise self._no_answer(name)
            else:
                # A server that shuts down sends its results just before it disappears.
                gone = not pursuit.client.server_is_ready()
                self._in_executor(pursuit.probe)
