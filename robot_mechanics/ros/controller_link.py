"""The 1 kHz path between an arm and a node: joint states in, effort commands out.

rclpy's executors cost several times what the control does, so this path has a wait set of its own
and runs in the main thread, while an executor serves everything else in a second one.
"""

import array
import gc
import sys
import threading
from collections.abc import Callable

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from robot_mechanics._checks import Array
from robot_mechanics.ros.node import spin_until
from robot_mechanics.ros.polling import PolledTopic
from robot_mechanics.runtime.states import ArmStates

COMMAND_TOPIC = "effort_commands"
TAKEOVER_TOPIC = "guard_takeover"
# How long the executor's thread may keep the interpreter from the control thread.
SWITCH_INTERVAL = 1e-4


class ArmLink(PolledTopic):
    """Waits for ``joint_states`` and publishes ``effort_commands``."""

    def __init__(self, node: Node, states: ArmStates, dof: int) -> None:
        super().__init__(node, JointState, "joint_states")
        self.stamp = JointState().header.stamp  # of the latest message
        self._states = states
        self._handle = self._subscription.handle
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        # Reliable, as ros2_control's subscription may be; depth 1, as old torques are harmful.
        self._publisher = node.create_publisher(
            Float64MultiArray, COMMAND_TOPIC, QoSProfile(depth=1)
        )
        self.command_topic: str = self._publisher.topic_name
        self._dimension = MultiArrayDimension(size=dof, stride=dof)
        self._command = Float64MultiArray()
        self._command.layout.dim = [self._dimension]

    def wait(self, timeout: float) -> list[JointState]:
        """The messages that have come, as soon as there is one, or none after ``timeout`` s."""
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._handle)
        self._wait_set.wait(int(timeout * 1e9))
        return self.take()

    def assemble(self, messages: list[JointState]) -> None:
        for message in messages:
            stamp = self.stamp = message.header.stamp
            seconds = stamp.sec + 1e-9 * stamp.nanosec
            self._states.add(message.name, message.position, message.velocity, seconds)

    def send(self, command: Array, label: str = "") -> None:
        """Publish a command. Its label is, by default, the stamp that it answers in nanoseconds."""
        self._dimension.label = label or str(self.stamp.sec * 1_000_000_000 + self.stamp.nanosec)
        self._command.data = doubles(command)
        self._publisher.publish(self._command)


def doubles(values: Array) -> "array.array[float]":
    """The form that a message takes without checking each number."""
    return array.array("d", values.tobytes())


def spin_beside(
    node: Node, stop: threading.Event, control: Callable[[threading.Event], None]
) -> None:
    """Run ``control(stop)`` here and the node's callbacks in a thread, until either ends."""
    finished = threading.Event()

    def serve() -> None:
        try:
            spin_until(node, finished)
        finally:
            stop.set()

    sys.setswitchinterval(SWITCH_INTERVAL)
    # A full collection of all that was imported takes as long as a hundred cycles.
    gc.collect()
    gc.freeze()
    server = threading.Thread(target=serve, name="executor")
    server.start()
    try:
        control(stop)
    finally:
        finished.set()
        server.join()
