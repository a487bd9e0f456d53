"""Commands that count only while they keep coming: tool twists, tool poses and a wrench."""

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.control import LAWS, Servo
from robot_mechanics.errors import InputError
from robot_mechanics.runtime.follower import Follower, Mode
from robot_mechanics.runtime.laws import Laws
from robot_mechanics.runtime.references import rows_at


class Streams:
    """Moves the follower's reference with a servo, and gives the law its feed-forward wrench.

    All are in the base frame's axes, at the tool.
    """

    def __init__(self, model: Robot, follower: Follower, laws: Laws) -> None:
        self.servo = Servo(model)
        self._follower, self._laws = follower, laws
        self._wrench_left = 0.0  # s

    @property
    def warnings(self) -> list[str]:
        slowed = self._follower.mode is Mode.SERVOING and self.servo.status.startswith("near_")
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

    def advance(self, dt: float) -> None:
        if self._follower.mode is Mode.SERVOING:
            reference = self.servo.step(dt)
            rows = rows_at(reference.q, reference.v)
            rows[2] = reference.a
            self._follower.stream(rows)
            if not self.servo.active:
                self._follower.slow_down()
        if self._wrench_left > 0.0:
            self._wrench_left -= dt
            if self._wrench_left <= 0.0 and self._laws.active.accepts_wrench:
                self._laws.active.set_wrench(np.zeros(6))

    def _engage(self) -> None:
        follower = self._follower
        if follower.goal is not None:
            # A joystick at rest streams zeros, which must not cancel every goal.
            raise InputError("a trajectory is running; cancel it first")
        if follower.mode is not Mode.SERVOING:
            self.servo.reset(follower.rows[0], follower.rows[1])
            follower.stream(follower.rows)
