"""Commands that count only while they keep coming: tool twists, tool poses and a wrench."""

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.control import LAWS, Servo
from robot_mechanics.errors import InputError
from robot_mechanics.runtime.cycle import Cycle
from robot_mechanics.runtime.kernels.entry import SLOW_DOWN
from robot_mechanics.runtime.kernels.record import SERVOING, STREAM
from robot_mechanics.runtime.laws import Laws


class Streams:
    """Moves the cycle's reference with a servo, and gives the law its feed-forward wrench.

    All are in the base frame's axes, at the tool.
    """

    def __init__(self, model: Robot, cycle: Cycle, laws: Laws) -> None:
        self.servo = Servo(model)
        self._cycle, self._laws = cycle, laws
        self.active = False
        self._wrench_left = 0.0  # s

    @property
    def warnings(self) -> list[str]:
        slowed = self._cycle.w["source"] == STREAM and self.servo.status.startswith("near_")
        return [f"the servo is slowed: {self.servo.status}"] if slowed else []

    def set_twist(self, twist: Array) -> None:
        self._engage()
        self.servo.set_twist(twist)

    def set_pose(self, pose: Array) -> None:
        self._engage()
        self.servo.set_pose(pose)

    def set_wrench(self, wrench: Array) -> None:
        law = self._laws.active
        if not law.accepts_wrench:
            able = ", ".join(name for name, each in LAWS.items() if each.accepts_wrench)
            raise InputError(f"the law {law.name} takes no wrench; these do: {able}")
        law.set_wrench(wrench)
        self._wrench_left = float(self.servo.gains["timeout"])
        self.active = True

    def advance(self, dt: float) -> None:
        cycle = self._cycle
        if streaming := cycle.w["source"] == STREAM:
            reference = self.servo.step(dt)
            cycle.rows[:3] = reference.q, reference.v, reference.a
            if not self.servo.active:
                cycle.do(SLOW_DOWN)
        if self._wrench_left > 0.0:
            self._wrench_left -= dt
            if self._wrench_left <= 0.0 and self._laws.chosen.accepts_wrench:
                self._laws.chosen.set_wrench(np.zeros(6))
        self.active = streaming or self._wrench_left > 0.0

    def _engage(self) -> None:
        cycle = self._cycle
        if cycle.w["has_goal"]:
            # A joystick at rest streams zeros, which must not cancel every goal.
            raise InputError("a trajectory is running; cancel it first")
        if cycle.w["source"] != STREAM:
            self.servo.reset(cycle.rows[0], cycle.rows[1])
            cycle.rows[3:] = 0.0
            cycle.set(source=STREAM, mode=SERVOING)
        self.active = True
