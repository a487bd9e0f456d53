"""The ``guard`` node: a second process that stops the arm if the controller falls silent."""

import sys
import time
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticStatus
from robot_mechanics_interfaces.msg import ControllerState
from std_msgs.msg import Bool, Float64MultiArray

from robot_mechanics._latch import Latch
from robot_mechanics.ros import qos
from robot_mechanics.ros.arm_link import BRAKING_TOPIC, TAKEOVER_TOPIC, ArmLink, command_topic
from robot_mechanics.ros.controller.parameters import DRIVE_PARAMETERS, read_options
from robot_mechanics.ros.controller.reports import Diagnostics
from robot_mechanics.ros.conversions import doubles
from robot_mechanics.ros.node import RobotNode, run_node, spin_beside
from robot_mechanics.ros.parameters import Parameter
from robot_mechanics.ros.polling import PolledTopic
from robot_mechanics.runtime.guard import Guard, GuardMode

LABEL = "guard"  # tells our own commands from the controller's

PARAMETERS = (
    *(replace(row, live=False) for row in DRIVE_PARAMETERS),
    Parameter("timeout", 0.05, "Take over once states go unanswered this long (s).", low=0.002),
    Parameter("damping", 30.0, "Rate at which the speed then decays (1/s).", low=1.0, high=200.0),
)


class GuardNode(RobotNode):
    def __init__(self) -> None:
        super().__init__("guard", PARAMETERS)
        settings = self.settings
        options = read_options({row.name: settings[row.name] for row in PARAMETERS})
        self._guard = Guard(
            self.robot, options, timeout=settings["timeout"], damping=settings["damping"]
        )
        self._link = ArmLink(self, self._guard.states, self.robot.dof, options.output)
        self._commands = PolledTopic(self, Float64MultiArray, command_topic(options.output))
        self._takeovers = self.create_publisher(Float64MultiArray, TAKEOVER_TOPIC, qos.RELIABLE)
        self._states = self.create_publisher(ControllerState, "~/state", qos.RELIABLE)
        self.create_subscription(Bool, BRAKING_TOPIC, self._expect_braking, qos.LATCHED)
        self._diagnostics = Diagnostics(self)
        self._news = self.create_guard_condition(self._report)
        self.create_wall_timer(0.5, self._report)

    def control(self, stop: Latch) -> None:
        guard, link = self._guard, self._link
        while not stop.is_set():
            before = guard.mode
            link.receive(guard.cycle.longest_wait)
            # Read first: if this process is held up, commands that wait must count as heard.
            now = time.monotonic()
            for message in self._commands.take():
                if [each.label for each in message.layout.dim] != [LABEL]:
                    guard.heard(message.data)
            command = guard.update(now)
            if command is not None:
                link.send(command, LABEL)
                self._takeovers.publish(Float64MultiArray(data=doubles(command)))
            if guard.mode is not before:
                self._news.trigger()

    def _expect_braking(self, message: Bool) -> None:
        self._guard.expects_braking = message.data

    def _report(self) -> None:
        mode = self._guard.mode
        level, fault, reason = DiagnosticStatus.OK, "", ""
        if mode is GuardMode.WAITING:
            level, reason = DiagnosticStatus.WARN, f"no command yet on {self._commands.name}"
        elif mode is not GuardMode.WATCHING:
            level, fault = DiagnosticStatus.ERROR, "controller_silent"
            reason = f"valid commands on {self._commands.name} have ceased"
        state = ControllerState(mode=mode.value, fault=fault, reason=reason)
        state.header.stamp = self._link.stamp
        self._states.publish(state)
        message = f"{mode.value}: {reason}" if reason else mode.value
        self._diagnostics.publish(level, message, mode=mode.value, fault=fault)


def main() -> int:
    return run_node(GuardNode, spin=lambda node, stop: spin_beside(node, stop, node.control))


if __name__ == "__main__":
    sys.exit(main())
