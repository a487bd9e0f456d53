"""A blocking Python client for a running arm."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import rclpy
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped
from numpy.typing import ArrayLike
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from robot_mechanics_interfaces.action import MoveToPose, SolveIK
from sensor_msgs.msg import JointState

from robot_mechanics import _checks
from robot_mechanics._checks import Array
from robot_mechanics.errors import InputError, RobotMechanicsError
from robot_mechanics.ros import qos
from robot_mechanics.ros.conversions import joint_state_message, pose_matrix, stamped_pose
from robot_mechanics.ros.node import spin_until

_POLL = 0.01  # s between looks at something that cannot notify


class ArmClient:
    """Sends goals to the ``ik_server`` in ``namespace``, from any thread.

    It makes and spins a node of its own, so it needs no ``rclpy.init()``. Or give it a ``node``
    that another thread spins. A server that is silent for ``timeout`` seconds is an error.
    """

    def __init__(self, namespace: str = "", *, node: Node | None = None, timeout: float = 30.0):
        self._timeout = _checks.positive(timeout, "timeout")
        self._closed = threading.Event()
        self._spinner: threading.Thread | None = None
        self.node = node or _own_node(namespace)
        self._move = ActionClient(self.node, MoveToPose, "move_to_pose")
        self._solve = ActionClient(self.node, SolveIK, "solve_ik")
        self._services: dict[str, Any] = {}
        if node is None:
            self._spinner = threading.Thread(
                target=spin_until, args=(self.node, self._closed), daemon=True
            )
            self._spinner.start()

    def __enter__(self) -> ArmClient:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect. Calls that other threads are waiting in raise an error."""
        self._closed.set()
        spinner, self._spinner = self._spinner, None
        if spinner is not None:
            spinner.join()
            self._move.destroy()
            self._solve.destroy()
            self.node.destroy_node()
            self.node.context.try_shutdown()

    def move_to_pose(
        self,
        pose: ArrayLike,
        *,
        frame: str = "",
        feedback: Callable[[MoveToPose.Feedback], None] | None = None,
        **fields: Any,
    ) -> MoveToPose.Result:
        """Move the tool to a 4x4 ``pose`` in ``frame`` (default: the base), and wait for the end.

        ``fields`` are further fields of the goal; ``posture`` may be a dict of joint positions.
        Ctrl-C cancels the goal before it raises KeyboardInterrupt.
        """
        goal = _goal(MoveToPose.Goal, pose, frame, fields)
        return self._pursue(self._move, "move_to_pose", goal, feedback)

    def solve_ik(self, pose: ArrayLike, *, frame: str = "", **fields: Any) -> SolveIK.Result:
        """Solve without moving. As :meth:`move_to_pose`, and ``seed`` may be a dict too."""
        return self._pursue(self._solve, "solve_ik", _goal(SolveIK.Goal, pose, frame, fields), None)

    def cancel(self) -> None:
        """Cancel whatever move is under way, whoever asked for it."""
        self.call(CancelGoal, "move_to_pose/_action/cancel_goal")

    def tool_pose(self) -> Array:
        """The next measured pose from the ``kinematics`` node, as a 4x4 array."""
        poses: list[PoseStamped] = []
        topic = self.listen(PoseStamped, "kinematics/pose", poses.append)
        try:
            self._wait(lambda: poses, "kinematics/pose")
        finally:
            self._in_executor(lambda: self.node.destroy_subscription(topic))
        return pose_matrix(poses[-1].pose)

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
        if service not in self._services:
            self._services[service] = self.node.create_client(kind, service)
        client = self._services[service]
        self._wait(client.service_is_ready, service)
        return self._answer(lambda: client.call_async(request or kind.Request()), service)

    def get_parameter(self, node: str, name: str) -> Any:
        """A parameter of one of the arm's nodes; None if it has no such parameter."""
        request = GetParameters.Request(names=[name])
        values = self.call(GetParameters, f"{node}/get_parameters", request).values
        return parameter_value_to_python(values[0]) if values else None

    def set_parameters(self, node: str, values: Mapping[str, Any]) -> None:
        """Change parameters of one of the arm's nodes together; raises InputError if it refuses."""
        changes = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        request = SetParametersAtomically.Request(parameters=changes)
        result = self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", request)
        if not result.result.successful:
            raise InputError(result.result.reason)

    def _pursue(self, client: ActionClient, name: str, goal: Any, feedback: Any) -> Any:
        self._wait(client.server_is_ready, name)
        on_feedback = None if feedback is None else lambda message: feedback(message.feedback)
        sent = self.node.executor.create_task(client.send_goal_async, goal, on_feedback)
        try:
            handle = self._finished(self._finished(sent, name), name)
            outcome = self._in_executor(handle.get_result_async)
            self._wait(
                lambda: outcome.done() or not client.server_is_ready(), name, np.inf, outcome
            )
        except KeyboardInterrupt:
            handle = self._finished(self._finished(sent, name), name)
            self._answer(handle.cancel_goal_async, name)
            self._answer(handle.get_result_async, name)
            raise
        # A server that shuts down sends its results just before it disappears.
        return self._finished(outcome, name, 1.0).result

    def _in_executor(self, action: Callable[[], Any]) -> Any:
        # rclpy can lose an answer that overtakes a request sent from outside its executor.
        return self._finished(self.node.executor.create_task(action), "")

    def _answer(self, request: Callable[[], Any], name: str) -> Any:
        return self._finished(self._in_executor(request), name)

    def _finished(self, future: Any, name: str, timeout: float | None = None) -> Any:
        self._wait(future.done, name, timeout, future)
        return future.result()

    def _wait(
        self, ready: Callable[[], Any], name: str, timeout: float | None = None, future: Any = None
    ) -> None:
        timeout = self._timeout if timeout is None else timeout
        deadline, woken = time.monotonic() + timeout, threading.Event()
        if future is not None:
            future.add_done_callback(lambda _: woken.set())
        while not self._closed.is_set():
            if self.node.executor is not None and ready():
                return
            if time.monotonic() > deadline:
                raise RobotMechanicsError(
                    f"no answer from {self.node.get_namespace().rstrip('/')}/{name} in "
                    f"{timeout:g} s. Are the arm's nodes running, in this namespace and in ROS "
                    f"domain {self.node.context.get_domain_id()}?"
                )
            woken.wait(_POLL)
        raise RobotMechanicsError("the client is closed")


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


def _goal(kind: Any, pose: ArrayLike, frame: str, fields: Mapping[str, Any]) -> Any:
    goal = kind(target=stamped_pose(_checks.pose(pose, "pose"), str(frame)))
    types = goal.get_fields_and_field_types()
    for name, value in fields.items():
        field_type = types[_checks.choice(name, types, "goal field")]
        try:
            # rclpy checks fields only on request, and its C code aborts the process on a bad one.
            checked = kind(check_fields=True, **{name: _converted(value, field_type)})
        except (AssertionError, TypeError, ValueError):
            raise InputError(f"goal field '{name}' must be a {field_type}, not {value!r}") from None
        setattr(goal, name, getattr(checked, name))
    return goal


def _converted(value: Any, field_type: str) -> Any:
    if field_type == "sensor_msgs/JointState" and isinstance(value, Mapping):
        return joint_state_message([str(name) for name in value], value.values())
    if field_type == "sensor_msgs/JointState" and not isinstance(value, JointState):
        return joint_state_message([], [] if value is None else value)
    if field_type == "sequence<double>":
        return np.ravel(value).astype(float).tolist()
    return float(value) if field_type == "double" else value
