"""The last stage of every command: limits, and leaving out what the robot adds itself."""

from dataclasses import replace

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import is_finite, kernel
from robot_mechanics.runtime.options import Bounds, Options


def commanded_model(robot: Robot, options: Options) -> Robot:
    """A copy of the robot as it answers our commands: frictionless if it cancels its friction."""
    if not options.robot_adds_friction:
        return robot.copy()
    zero = np.zeros(robot.dof)
    return robot.with_actuators(
        replace(robot.actuators, viscous=zero, coulomb=zero, stiction=zero, offset=zero)
    )


class Drive:
    """Turns the torque that the joints should get into the ``command`` for it.

    The torque limit bounds the whole torque, and the rate limit bounds the command. A change that
    is too fast is slowed in all joints alike. Otherwise a light joint would get its share of the
    torque long before the heavy ones that it is meant to balance, and be flung about.
    """

    def __init__(self, robot: Robot, bounds: Bounds, options: Options) -> None:
        self.bounds = bounds
        self.command = np.zeros(robot.dof)
        self._names = robot.joint_names
        self._added = np.zeros(robot.dof)
        # A copy of its own: the robot adds the gravity it was told of, not an estimated payload's.
        self._gravity = robot.copy().gravity_torque if options.robot_adds_gravity else None

    @property
    def torque(self) -> Array:
        """What the joints get: the command and what the robot adds."""
        return self.command + self._added

    @property
    def warnings(self) -> list[str]:
        saturated = np.flatnonzero(np.abs(self.torque) >= 0.999 * self.bounds.torque)
        return [f"{self._names[joint]} is at its torque limit" for joint in saturated]

    def restart(self, torque: Array, q: Array) -> None:
        """Begin at ``torque``, as the motors have not been under our command."""
        if self._gravity:
            self._added = self._gravity(q)
        self.command = np.clip(torque, -self.bounds.torque, self.bounds.torque) - self._added

    def apply(self, torque: Array, q: Array, dt: float) -> bool:
        """Move the command towards ``torque``. One that is not finite leaves it, and is False."""
        added = self._gravity(q) if self._gravity else self._added
        command, bounds = np.empty_like(added), self.bounds
        if not _limit(torque, added, self.command, bounds.torque, bounds.torque_rate, dt, command):
            return False
        self.command, self._added = command, added
        return True


@kernel
def _limit(
    torque: Array, added: Array, last: Array, largest: Array, rate: Array, dt: float, out: Array
) -> bool:
    share = 1.0
    for joint in range(len(torque)):
        if not is_finite(torque[joint] - added[joint]):
            return False
        out[joint] = min(max(torque[joint], -largest[joint]), largest[joint]) - added[joint]
        change = abs(out[joint] - last[joint])
        if change > rate[joint] * dt:
            share = min(share, rate[joint] * dt / change)
    if share < 1.0:
        for joint in range(len(torque)):
            out[joint] = last[joint] + share * (out[joint] - last[joint])
    return True
