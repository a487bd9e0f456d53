"""The 1 kHz path between an arm and a node: joint states in, effort commands out.

rclpy's executors cost several times what the control does, so this path has a wait set of its own
and runs in the main thread, while an executor serves everything else in a second one.
"""

from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from robot_mechanics._checks import Array
from robot_mechanics.ros.conversions import doubles
from robot_mechanics.ros.polling import PolledTopic
from robot_mechanics.runtime.states import ArmStates

COMMAND_TOPIC = "effort_commands"
TAKEOVER_TOPIC = "guard_takeover"


class ArmLink(PolledTopic):
    """Waits for ``joint_states`` and publishes ``effort_commands``."""

    def __init__(self, node: Node, states: ArmStates, dof: int) -> None:
        super().__init__(node, JointState, "joint_states")
        self.stamp = JointState().header.stamp  # of the latest message
        self._states = states
        # Reliable, as ros2_control's subscription may be; depth 1, as old torques are harmful.
        self._publisher = node.create_publisher(
            Float64MultiArray, COMMAND_TOPIC, QoSProfile(depth=1)
        )
        self.command_topic: str = self._publisher.topic_name
        self._dimension = MultiArrayDimension(size=dof, stride=dof)
        self._command = Float64MultiArray()
        self._command.layout.dim = [self._dimension]

    def receive(self, timeout: float) -> list[JointState]:
        """The messages that have come, as soon as there is one, or none after ``timeout`` s."""
        self.wait(timeout)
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
