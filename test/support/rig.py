"""The controller and the guard around a simulated arm, without ROS and in simulated time."""

import numpy as np

from robot_mechanics import Robot
from robot_mechanics.runtime.controller import Controller
from robot_mechanics.runtime.goals import Point
from robot_mechanics.runtime.options import Options
from robot_mechanics.simulation import BuiltinPlant

PLAIN = {"robot_adds_gravity": False, "robot_adds_friction": False}


def points(start, end, duration):
    """A quintic from rest to rest."""
    rest = np.zeros(len(start))
    return [Point(0.0, start, rest, rest), Point(duration, end, rest, rest)]


class Rig:
    """``tamper(names, q, v, stamp)`` returns the messages that stand in for each true state.

    As with ros2_control, the last command stays on the motors. ``frozen`` halts the controller.
    """

    def __init__(self, robot="panda", *, q0=None, v0=None, plant=None, **options):
        self.robot = Robot.bundled(robot) if isinstance(robot, str) else robot
        self.options = Options(**{**PLAIN, **options})
        self.controller = Controller(self.robot, self.options)
        self.plant = plant or BuiltinPlant(
            self.robot,
            q0,
            v0=v0,
            adds_gravity=self.options.robot_adds_gravity,
            adds_friction=self.options.robot_adds_friction,
        )
        self.guard = None
        self.frozen = False
        self.tamper = lambda *message: [message]
        self.command = np.zeros(self.robot.dof)
        self._log = {"q": [], "v": [], "command": [], "reference": []}
        self.run(0.06)

    def __getitem__(self, name):
        return np.array(self._log[name])

    @property
    def fault(self):
        return self.controller.fault

    @property
    def mode(self):
        return self.controller.mode

    def forget(self):
        """Empty the log, but for its last row."""
        for rows in self._log.values():
            del rows[:-1]

    def largest_step(self):
        return np.abs(np.diff(self["command"], axis=0)).max()

    def configure(self, **changes):
        self.controller.change(changes)
        self.options = self.controller.options

    def choose(self, law, **gains):
        self.configure(law=law, **{f"{law}.{name}": value for name, value in gains.items()})

    def follow(self, rows, *, names=None, delay=0.0, **tolerances):
        names = self.robot.joint_names if names is None else names
        goal = self.controller.follower.prepare(names, rows, **tolerances)
        self.controller.follow(goal, delay)
        return goal

    def move_by(self, offset, duration, **tolerances):
        start = self.controller.cycle.rows[0].copy()
        return self.follow(points(start, start + offset, duration), **tolerances)

    def run(self, duration, each_step=None):
        for _ in range(round(duration / self.plant.dt)):
            if each_step:
                each_step()
            self._step()

    def _step(self):
        plant, controller, guard = self.plant, self.controller, self.guard
        names, q, v = self.robot.joint_names, plant.q, plant.v
        if hasattr(plant, "motor_q"):
            names = names + [f"{name}_motor" for name in names]
            q, v = np.r_[q, plant.motor_q], np.r_[v, plant.motor_v]
        messages = self.tamper(names, q, v, 100.0 + plant.time)
        if guard:
            for message in messages:
                guard.states.add(*message)
            if (command := guard.update(plant.time)) is not None:
                self.command = command.copy()
                controller.take_over_from(command)
        if not self.frozen:
            for message in messages:
                controller.states.add(*message)
            if (command := controller.update(plant.time)) is not None:
                self.command = command.copy()
                if guard:
                    guard.heard(command)
            controller.observers.update()
        for name, row in zip(self._log, (plant.q, plant.v, self.command, controller.cycle.rows)):
            self._log[name].append(row.copy())
        plant.step(self.command)
