"""The 1 kHz path between an arm and a node: joint states in, commands out.

rclpy's executors cost several times what the control does, so this path has a wait set of its own
and runs in the main thread, while an executor serves everything else in a second one.
"""

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robot_mechanics._checks import Array
from robot_mechanics.ros.polling import PolledTopic
from robot_mechanics.ros.wire import CommandWriter, StateReader
from robot_mechanics.runtime.feed import Feed

TAKEOVER_TOPIC = "guard_takeover"
BRAKING_TOPIC = "guard_expects_braking"


def command_topic(output: str) -> str:
    return f"{output}_commands"


class ArmLink(PolledTopic):
    """Gives ``states`` what comes on ``joint_states``, and publishes ``<output>_commands``."""

    def __init__(
        self, node: Node, states: Feed, dof: int, output: str, *, beside: PolledTopic | None = None
    ) -> None:
        super().__init__(node, JointState, "joint_states", beside=beside)
        self._states, self._reader, self._writer = states, StateReader(), CommandWriter(dof)
        self._nanoseconds = 0  # the latest message's stamp
        # Reliable, as ros2_control's subscription may be; depth 1, as old torques are harmful.
        self._publisher = node.create_publisher(
            Float64MultiArray, command_topic(output), QoSProfile(depth=1)
        )
        self.command_topic: str = self._publisher.topic_name

    @property
    def stamp(self) -> Time:
        sec, nanosec = divmod(self._nanoseconds, 1_000_000_000)
        return Time(sec=sec, nanosec=nanosec)

    def is_heard_by_all(self) -> bool:
        """Whether every subscription that is known of has met the commands' publisher."""
        known = self._node.count_subscribers(self.command_topic)
        return bool(self._publisher.get_subscription_count() >= known)

    def receive(self, timeout: float) -> bool:
        """Pass on the messages that have come, as soon as there is one. False after ``timeout``."""
        messages = self.take_serialized() if self.wait(timeout) else []
        for message in messages:
            names, positions, velocities, sec, nanosec = self._reader.read(message)
            self._nanoseconds = sec * 1_000_000_000 + nanosec
            self._states.add(names, positions, velocities, sec + 1e-9 * nanosec)
        return bool(messages)

    def send(self, command: Array, label: str = "") -> None:
        """Publish a command. Its label is, by default, the stamp that it answers in nanoseconds."""
        self._publisher.publish(self._writer.write(command, label or str(self._nanoseconds)))
