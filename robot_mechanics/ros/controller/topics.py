"""The route over topics, where the node runs the cycle for each joint state."""

import time
from typing import Any

from builtin_interfaces.msg import Time
from robot_mechanics_interfaces.msg import ControllerState
from std_msgs.msg import Bool, Float64MultiArray

from robot_mechanics._latch import Latch
from robot_mechanics.ros import qos
from robot_mechanics.ros.arm_link import BRAKING_TOPIC, TAKEOVER_TOPIC, ArmLink
from robot_mechanics.ros.controller.manager import Manager
from robot_mechanics.ros.node import RobotNode
from robot_mechanics.ros.polling import PolledTopic
from robot_mechanics.ros.transport import SHARED_MEMORY_WARNING, uses_shared_memory
from robot_mechanics.runtime.controller import Controller

GUARD_WAIT = 5.0  # s for a guard that is known of to say whether it has the arm


class TopicRoute:
    def __init__(self, node: RobotNode, controller: Controller) -> None:
        self._node, self._controller = node, controller
        # Best effort: what a frozen controller missed must not be sent again after a reset.
        self._takeovers = PolledTopic(node, Float64MultiArray, TAKEOVER_TOPIC, qos.SENSOR)
        self._guard_states = PolledTopic(node, ControllerState, "guard/state")
        self._promises = node.create_publisher(Bool, BRAKING_TOPIC, qos.LATCHED)
        self._promised: bool | None = None
        output = controller.options.output
        self._link = ArmLink(
            node, controller.states, node.robot.dof, output, beside=self._takeovers
        )
        self._transport_problems = [SHARED_MEMORY_WARNING] if uses_shared_memory() else []
        self._simulated_time = bool(node.get_parameter("use_sim_time").value)
        # A forward controller listens on <its name>/commands.
        self._receiver = self._link.command_topic.split("/")[-2]
        Manager(node, self._receiver, self._take_receiver_state)

    @property
    def stamp(self) -> Time:
        return self._link.stamp

    def begin(self, stop: Latch) -> None:
        """If a guard has the arm, the first command must go on from its last."""
        began, heard, node = time.monotonic(), False, self._node
        while not stop.is_set():
            known = bool(node.count_publishers(self._takeovers.name))
            if time.monotonic() - began >= max(node.settings["guard_wait"], GUARD_WAIT * known):
                break
            heard |= any(not state.fault for state in self._guard_states.take())
            if (heard or self._takeovers.wait(0.0)) and self._link.is_heard_by_all():
                break
            time.sleep(0.01)
        self._guard_states.close()

    def cycle(self) -> bool:
        """Wait a moment for states, and answer them. True if there were any."""
        controller, link = self._controller, self._link
        came = link.receive(controller.cycle.longest_wait)
        # A paused simulation is not a stale one.
        simulated = self._simulated_time
        now = self._node.get_clock().now().nanoseconds / 1e9 if simulated else time.monotonic()
        with controller.lock:
            if link.beside_is_ready:
                for takeover in self._takeovers.take()[-1:]:
                    controller.take_over_from(takeover.data)
            command = controller.update(now)
            if command is not None:
                link.send(command)
            if controller.observers.payload is not None:
                controller.observers.update()
        if self._promised != (brakes := controller.brakes_without_states and not simulated):
            self._promised = brakes
            self._promises.publish(Bool(data=brakes))
        return came

    def problems(self) -> list[str]:
        """What keeps commands from the arm. This asks the middleware, so call it rarely."""
        topic, found = self._link.command_topic, []
        senders = _without_guard(self._node.get_publishers_info_by_topic(topic))
        if len(senders) > 1:
            found += [f"{topic} has {len(senders)} publishers: {', '.join(senders)}"]
        receivers = _without_guard(self._node.get_subscriptions_info_by_topic(topic))
        if self._controller.started and not receivers:
            found += [f"nothing subscribes to {topic}, so no command reaches the arm"]
        return found + self._transport_problems

    def close(self) -> None:
        """The node's own end closes the topics."""

    def _take_receiver_state(self, state: str) -> None:
        """An inactive forward controller takes messages, and nothing else tells their sender."""
        why = "" if state in ("", "active") else f"{self._receiver} is {state} in ros2_control"
        with self._controller.lock:
            self._controller.note_unheard(why)


def _without_guard(endpoints: list[Any]) -> list[str]:
    names = sorted(each.node_name for each in endpoints)
    if "guard" in names:
        names.remove("guard")
    return names
