"""The plumbing of ``ArmClient``: every call waits for its answer, and every call returns."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

import rclpy
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from robot_mechanics import _checks
from robot_mechanics.errors import InputError, RobotMechanicsError
from robot_mechanics.ros import qos
from robot_mechanics.ros.client.pursuit import Pursuit
from robot_mechanics.ros.client.requests import parameter_message
from robot_mechanics.ros.node import spin_until
from robot_mechanics.ros.polling import PolledTopic

_POLL = 0.01  # s between looks at something that cannot notify
_QUIET = 1.0  # s without a word about a goal, before its server is asked

Self = TypeVar("Self", bound="Connection")


class Connection:
    def __init__(self, namespace: str = "", *, node: Node | None = None, timeout: float = 30.0):
        self._timeout = _checks.positive(timeout, "timeout")
        self._closed = threading.Event()
        self._spinner: threading.Thread | None = None
        self.node = node or _own_node(namespace)
        self._endpoints: dict[tuple[type, str], Any] = {}
        self._endpoints_lock, self._taking = threading.Lock(), threading.Lock()
        if node is None:
            self._spinner = threading.Thread(
                target=spin_until, args=(self.node, self._closed), daemon=True
            )
            self._spinner.start()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect. Calls that other threads are waiting in raise an error."""
        self._closed.set()
        spinner, self._spinner = self._spinner, None
        if spinner is not None:
            spinner.join()
            for endpoint in self._endpoints.values():
                if isinstance(endpoint, ActionClient):
                    endpoint.destroy()
            self.node.destroy_node()
            self.node.context.try_shutdown()

    def listen(
        self,
        kind: Any,
        topic: str,
        callback: Callable[[Any], None],
        profile: QoSProfile = qos.SENSOR,
    ) -> Any:
        """Subscribe to a topic in the arm's namespace. ``callback`` must not wait on the client."""
        return self.node.create_subscription(kind, topic, callback, profile)

    def call(self, kind: Any, service: str, request: Any = None) -> Any:
        """The response of a service in the arm's namespace."""
        client = self._endpoint(
            kind, service, lambda: self.node.create_client(kind, service, qos_profile=qos.REQUESTS)
        )
        self._wait(client.service_is_ready, service)
        return self._answer(lambda: client.call_async(request or kind.Request()), service)

    def get_parameter(self, node: str, name: str) -> Any:
        """A parameter of one of the arm's nodes; None if it has no such parameter."""
        request = GetParameters.Request(names=[name])
        values = self.call(GetParameters, f"{node}/get_parameters", request).values
        return parameter_value_to_python(values[0]) if values else None

    def set_parameters(self, node: str, values: Mapping[str, Any]) -> None:
        """Change parameters of one of the arm's nodes together; raises InputError if it refuses."""
        changes = [parameter_message(name, value) for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=changes)
        result = self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", request)
        if not result.result.successful:
            raise InputError(result.result.reason)

    def _endpoint(self, kind: type, name: str, create: Callable[[], Any]) -> Any:
        with self._endpoints_lock:
            if (kind, name) not in self._endpoints:
                self._endpoints[kind, name] = create()
            return self._endpoints[kind, name]

    def _publish(self, topic: str, message: Any) -> None:
        kind = type(message)
        sender = self._endpoint(
            kind, topic, lambda: self.node.create_publisher(kind, topic, qos.RELIABLE)
        )
        self._wait(sender.get_subscription_count, topic)
        sender.publish(message)

    def _next(self, kind: type, topic: str) -> list[Any]:
        """Waits for a new message. Returns it after the few that came before it, unread."""
        source = self._endpoint(kind, topic, lambda: PolledTopic(self.node, kind, topic))
        with self._taking:
            earlier = source.take()
            self._wait(lambda: source.wait(10 * _POLL), topic)
            return [*earlier, *source.take()]

    def _pursue(self, kind: type, name: str, goal: Any, feedback: Any) -> Any:
        client = self._endpoint(
            kind, name, lambda: ActionClient(self.node, kind, name, **qos.ACTION)
        )
        self._wait(client.server_is_ready, name)
        pursuit = Pursuit(client, feedback)
        try:
            self._deliver(pursuit, goal, name)
            return self._result(pursuit, name)
        except BaseException as failure:
            # The arm must not go on, or start later, with a goal that its caller has given up.
            if not self._closed.is_set():
                self._in_executor(pursuit.cancel)
            if isinstance(failure, KeyboardInterrupt) and pursuit.sent is not None:
                self._wait(pursuit.received.is_set, name)
                self._answer(pursuit.handle.get_result_async, name)
            raise

    def _deliver(self, pursuit: Pursuit, goal: Any, name: str) -> None:
        self._in_executor(lambda: pursuit.send(goal))
        deadline, received = time.monotonic() + self._timeout, pursuit.received
        while not self._within(min(_QUIET, self._timeout / 2), received.is_set, received):
            if time.monotonic() > deadline:
                raise self._no_answer(name)
            self._in_executor(pursuit.inquire)

    def _result(self, pursuit: Pursuit, name: str) -> Any:
        self._in_executor(pursuit.ask)
        period, unanswered, gone = min(_QUIET, self._timeout / 2), 0, False
        while not self._within(period, pursuit.ended.is_set, pursuit.ended):
            if pursuit.was_heard():
                unanswered = 0
            elif gone or unanswered * period >= self._timeout:
                raise self._no_answer(name)
            else:
                # A server that shuts down sends its results just before it disappears.
                unanswered, gone = unanswered + 1, not pursuit.client.server_is_ready()
                self._in_executor(pursuit.probe)
        if isinstance(pursuit.outcome, Exception):
            raise pursuit.outcome
        if pursuit.outcome.status == GoalStatus.STATUS_UNKNOWN:
            raise RobotMechanicsError(
                f"the server of {self._full(name)} was restarted and has lost the goal. "
                "The arm still finishes a move that had begun"
            )
        return pursuit.outcome.result

    def _in_executor(self, action: Callable[[], Any]) -> Any:
        # rclpy can lose an answer that overtakes a request sent from outside its executor.
        future: Future[Any] = Future()

        def run() -> None:
            try:
                future.set_result(action())
            except Exception as error:  # It would end the executor, and every other call.
                future.set_exception(error)

        self.node.executor.create_task(run)
        return self._finished(future, "")

    def _answer(self, request: Callable[[], Any], name: str) -> Any:
        return self._finished(self._in_executor(request), name)

    def _finished(self, future: Any, name: str) -> Any:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        if not self._within(self._timeout, future.done, done):
            raise self._no_answer(name)
        return future.result()

    def _wait(self, ready: Callable[[], Any], name: str, timeout: float | None = None) -> None:
        if not self._within(timeout or self._timeout, ready):
            raise self._no_answer(name)

    def _within(
        self, timeout: float, ready: Callable[[], Any], signal: threading.Event | None = None
    ) -> bool:
        deadline = time.monotonic() + timeout
        while not self._closed.is_set():
            if self.node.executor is not None and ready():
                return True
            if time.monotonic() > deadline:
                return False
            signal.wait(10 * _POLL) if signal else time.sleep(_POLL)
        raise RobotMechanicsError("the client is closed")

    def _full(self, name: str) -> str:
        return f"{self.node.get_namespace().rstrip('/')}/{name}"

    def _no_answer(self, name: str) -> RobotMechanicsError:
        return RobotMechanicsError(
            f"no answer from {self._full(name)} in {self._timeout:g} s. Are the arm's nodes "
            f"running, in this namespace and in ROS domain {self.node.context.get_domain_id()}?"
        )


def _own_node(namespace: str) -> Node:
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    try:
        name = f"arm_client_{os.getpid()}"
        return Node(name, namespace=namespace, context=context, start_parameter_services=False)
    except rclpy.exceptions.InvalidNamespaceException:
        context.try_shutdown()
        raise InputError(
            f"'{namespace}' is not a ROS namespace: use letters, digits and _, between slashes"
        ) from None
