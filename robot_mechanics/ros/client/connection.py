"""The plumbing of ``ArmClient``: every call waits for its answer, and every call returns."""

from __future__ import annotations

import os
import posixpath
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from robot_mechanics import _checks
from robot_mechanics.errors import InputError, RobotMechanicsError
from robot_mechanics.ros import qos
from robot_mechanics.ros.client.requests import parameter_message
from robot_mechanics.ros.node import spin_until
from robot_mechanics.ros.polling import PolledTopic

_POLL = 0.01  # s between looks at something that cannot notify
QUIET = 1.0  # s without a word from a server, before it is asked again
_FIRST_REPEAT = 0.1  # s
_REDELIVERY = 7.0  # s; Fast DDS offers what a frozen node has missed again every 3 s

Self = TypeVar("Self", bound="Connection")


class Connection:
    def __init__(self, namespace: str = "", *, node: Node | None = None, timeout: float = 30.0):
        self._timeout = _checks.positive(timeout, "timeout")
        self._closed = threading.Event()
        self._spinner: threading.Thread | None = None
        self.node = node or _own_node(namespace)
        self._endpoints: dict[tuple[type, str], Any] = {}
        self._last_copies: dict[str, Any] = {}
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
        client = self._service(kind, service)
        sent = self._in_executor(lambda: client.call_async(request or kind.Request()))
        return self._finished(sent, service)

    def get_parameter(self, node: str, name: str) -> Any:
        """A parameter of one of the arm's nodes; None if it has no such parameter."""
        request = GetParameters.Request(names=[name])
        values = self._insist(GetParameters, f"{node}/get_parameters", request).values
        return parameter_value_to_python(values[0]) if values else None

    def set_parameters(self, node: str, values: Mapping[str, Any]) -> None:
        """Change parameters of one of the arm's nodes together; raises InputError if it refuses."""
        changes = [parameter_message(name, value) for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=changes)
        service = f"{node}/set_parameters_atomically"
        self._service(SetParametersAtomically, service)
        self._insist(GetParameters, f"{node}/get_parameters")
        result = self.call(SetParametersAtomically, service, request)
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

    def _service(self, kind: type, name: str) -> Any:
        client = self._endpoint(
            kind, name, lambda: self.node.create_client(kind, name, qos_profile=qos.REQUESTS)
        )
        self._wait(client.service_is_ready, name)
        return client

    def _insist(self, kind: Any, service: str, request: Any = None) -> Any:
        """As :meth:`call`, for a request that does no harm if it comes twice."""
        client = self._service(kind, service)
        return self._repeat(lambda: client.call_async(request or kind.Request()), service)

    def _repeat(self, request: Callable[[], Any], name: str) -> Any:
        """The first answer to a request that is sent again and again.

        A server that was killed seems ready for many seconds, and what is sent to it never reaches
        its successor. So a request that must not come twice follows one that may.
        """
        answered, sent = threading.Event(), []
        deadline, pause = time.monotonic() + self._timeout, _FIRST_REPEAT
        while not answered.is_set():
            if time.monotonic() > deadline:
                raise self._no_answer(name)
            sent.append(self._in_executor(request))
            self._last_copies[name] = sent[-1]
            sent[-1].add_done_callback(lambda _: answered.set())
            self._within(pause, answered.is_set, answered)
            pause = min(2.0 * pause, QUIET)
        self._within(QUIET, sent[-1].done)  # A copy must not come after the caller's next request.
        return next(each for each in sent if each.done()).result()

    def _await_copies(self, name: str) -> None:
        """A request that was given up may still arrive, and must not after one that undoes it."""
        if (copy := self._last_copies.pop(name, None)) is not None:
            self._within(_REDELIVERY, copy.done)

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

    def _finished(self, future: Any, name: str) -> Any:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        if not self._within(self._timeout, future.done, done):
            raise self._no_answer(name)
        return future.result()

    def _wait(self, ready: Callable[[], Any], name: str) -> None:
        if not self._within(self._timeout, ready):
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
        return posixpath.join(self.node.get_namespace(), name)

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
