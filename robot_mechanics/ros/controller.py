"""The ``controller`` node: a torque for every joint state."""

import sys
import threading
import time
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from robot_mechanics._latch import Latch
from robot_mechanics.errors import InputError
from robot_mechanics.ros import qos
from robot_mechanics.ros.controller_action import TrajectoryServer
from robot_mechanics.ros.controller_link import TAKEOVER_TOPIC, ArmLink
from robot_mechanics.ros.controller_parameters import (
    CONTROLLER_PARAMETERS,
    OPTION_NAMES,
    gain_parameters,
    read_gains,
    read_options,
)
from robot_mechanics.ros.controller_reports import Diagnostics, Reporter
from robot_mechanics.ros.controller_streams import StreamInputs
from robot_mechanics.ros.node import RobotNode, run_node, spin_beside
from robot_mechanics.ros.polling import PolledTopic
from robot_mechanics.ros.transport import SHARED_MEMORY_WARNING, uses_shared_memory
from robot_mechanics.runtime.controller import Controller
from robot_mechanics.runtime.follower import Mode

IDLE_WAIT = 0.01  # s between looks at the clock while no state comes
BLIND_WAIT = 0.001  # s between commands while braking without states
LONGEST_SHUTDOWN = 2.0  # s spent bringing the arm to rest
SETTLING_TIME = 0.2  # s of that after the reference has stopped


class ControllerNode(RobotNode):
    """The control thread and the executor's thread share the controller under one lock."""

    def __init__(self) -> None:
        super().__init__("controller", CONTROLLER_PARAMETERS)
        self._controller = Controller(self.robot, read_options(self._option_values()))
        self._lock = threading.Lock()
        gains = list(gain_parameters())
        self.settings.declare(gains)
        given = [row.name for row in gains if self.settings[row.name] != row.checked(row.default)]
        self._change({name: self.settings[name] for name in ("law", *given)})
        self.settings.on_change(self._change)

        self._link = ArmLink(self, self._controller.states, self.robot.dof)
        self._goals = TrajectoryServer(self, self._controller, self._lock)
        self._inputs = StreamInputs(self, self._controller, self._lock)
        # Best effort: what a frozen controller missed must not be sent again after a reset.
        self._takeovers = PolledTopic(self, Float64MultiArray, TAKEOVER_TOPIC, qos.SENSOR)
        self._reporter = Reporter(self, self._controller)
        self._diagnostics = Diagnostics(self)
        self._rivals: list[str] = []
        self._transport_warnings = [SHARED_MEMORY_WARNING] if uses_shared_memory() else []
        self._leaving = False
        self._simulated_time = bool(self.get_parameter("use_sim_time").value)
        self._news = self.create_guard_condition(self._report_news)
        self.create_service(Trigger, "~/stop", self._stop)
        self.create_service(Trigger, "~/reset", self._reset)
        self.create_wall_timer(1.0, self._check_health)

    def control(self, stop: Latch) -> None:
        """Answer states until ``stop`` is set, then leave the arm with a torque that holds it."""
        controller, link = self._controller, self._link
        report_period = 1.0 / self.settings["report_rate"]
        feedback_period = 1.0 / self.settings["feedback_rate"]
        next_report = next_feedback = 0.0
        phase = controller.safety.phase
        while not stop.is_set():
            self._cycle()
            if controller.follower.ended or controller.safety.phase is not phase:
                phase = controller.safety.phase
                self._news.trigger()
            now = time.monotonic()
            if now >= next_report:
                next_report = now + report_period
                with self._lock:
                    self._reporter.publish(link.stamp, self._warnings())
            elif now >= next_feedback:
                next_feedback = now + feedback_period
                self._goals.publish_feedback(link.stamp)
        self._come_to_rest()

    def release(self) -> None:
        self._goals.destroy()

    def _cycle(self) -> bool:
        """Wait a moment for states, and answer them. True if there were any."""
        controller, link = self._controller, self._link
        messages = link.receive(BLIND_WAIT if controller.blind else IDLE_WAIT)
        # A paused simulation is not a stale one.
        now = self.get_clock().now().nanoseconds / 1e9 if self._simulated_time else time.monotonic()
        with self._lock:
            link.assemble(messages)
            for takeover in self._takeovers.take():
                controller.yield_to_guard(np.array(takeover.data))
            command = controller.update(now)
            if command is not None:
                link.send(command)
            controller.observe()
        return bool(messages)

    def _come_to_rest(self) -> None:
        """The last torque stays on the motors, so it must not be one that accelerates."""
        self._leaving = True
        with self._lock:
            self._controller.stop("the controller is shutting down")
        self._news.trigger()
        start = braked = heard = now = time.monotonic()
        while now - start < LONGEST_SHUTDOWN and now - min(braked, heard) < SETTLING_TIME:
            states_came, now = self._cycle(), time.monotonic()
            heard = now if states_came else heard
            braked = now if self._controller.follower.mode is Mode.BRAKING else braked

    def _option_values(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in OPTION_NAMES}

    def _change(self, changes: dict[str, Any]) -> None:
        """Check everything, and build what is slow to build, before the loop is touched."""
        controller = self._controller
        gains = read_gains(changes)
        controller.check_gains(gains)
        options = read_options({**self._option_values(), **changes})
        bounds = controller.prepare(options)
        law = controller.laws.get(changes.get("law", self.settings["law"]))
        with self._lock:
            controller.choose_law(law)  # first, as it alone can still refuse
            controller.set_gains(gains)
            if OPTION_NAMES & changes.keys():
                controller.configure(options, bounds)

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._lock:
            self._controller.stop()
            response.success = self._controller.mode is Mode.STOPPED
            response.message = self._controller.reason
        return response

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            with self._lock:
                self._controller.reset()
        except InputError as error:
            response.message = str(error)
        else:
            response.success = True
        return response

    def _warnings(self) -> list[str]:
        controller = self._controller
        return [
            *self._rivals,
            *self._transport_warnings,
            *controller.drive.warnings,
            *controller.streams.warnings,
            *self._inputs.warnings,
        ]

    def _report_news(self) -> None:
        self._goals.report_ended()
        if self._controller.mode is Mode.STOPPED:
            self._publish_diagnostics()

    def _check_health(self) -> None:
        topic = self._link.command_topic
        senders = [each.node_name for each in self.get_publishers_info_by_topic(topic)]
        if "guard" in senders:
            senders.remove("guard")
        rivals = f"{topic} has {len(senders)} publishers: {', '.join(sorted(senders))}"
        self._rivals = [rivals] if len(senders) > 1 else []
        self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        controller = self._controller
        if self._leaving:  # that stop is no error
            return
        with self._lock:
            mode, fault, reason = controller.mode, controller.safety.fault, controller.reason
            notes = [note for note in (reason, *self._warnings()) if note]
        level = DiagnosticStatus.WARN if notes else DiagnosticStatus.OK
        self._diagnostics.publish(
            DiagnosticStatus.ERROR if mode is Mode.STOPPED else level,
            f"{mode.value}: {'; '.join(notes)}" if notes else mode.value,
            mode=mode.value,
            fault=fault.value,
            law=controller.laws.active.name,
        )


def main() -> int:
    return run_node(ControllerNode, spin=lambda node, stop: spin_beside(node, stop, node.control))


if __name__ == "__main__":
    sys.exit(main())
