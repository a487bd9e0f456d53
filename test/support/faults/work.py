"""Ordinary work, in which no fault may be reported: moves, changes of mind, jogging and rests."""

from collections import deque

import numpy as np

from robot_mechanics import InputError
from robot_mechanics.motion import point_to_point
from robot_mechanics.runtime import ArmController
from support.faults.arm import DT, RealArm, described
from support.faults.cell import Setup

LOAD = 2.0  # kg, of which the controller is never told
LOST = 0.01  # of the states
OTHER_LAWS = ["slotine_li", "operational_space", "cartesian_impedance", "model_predictive"]


class Shift:
    """One arm at work. Half of them have encoders without noise, which stand still at rest."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.setup = setup = Setup(
            rng.choice(["panda", "ur5e"]).item(),
            rng.choice(["known", "unknown", "absent"], p=[0.35, 0.45, 0.2]).item(),
            hardware=rng.random() < 0.5,
            law="computed_torque" if rng.random() < 0.75 else rng.choice(OTHER_LAWS).item(),
            delay=int(rng.integers(0, 3)),
            noisy=rng.random() < 0.5,
        )
        self.has_velocities = rng.random() < 0.8
        self.robot = robot = described(setup.robot, setup.rotors == "known")
        parameters = setup.parameters("controller")
        self.controller = ArmController(robot, law=setup.law, **parameters)
        self.period = setup.period
        options = {"rotors": setup.rotors != "absent", "adds": setup.hardware, "noisy": setup.noisy}
        self.arm = RealArm(setup.robot, robot.home, rng, **options)
        self.time, self.load = 0.0, 0.0
        self.faulted_by = np.inf
        self._states = deque(maxlen=setup.delay + 1)

    def work(self, duration):
        """The first fault, as a sentence, or nothing."""
        rng, controller, robot = self.rng, self.controller, self.robot
        lower = np.maximum(robot.limits.lower + 0.3, robot.home - 1.2)
        upper = np.minimum(robot.limits.upper - 0.3, robot.home + 1.2)
        self.run(0.2)
        while self.time < duration and not controller.fault:
            job = rng.random()
            if job < 0.6:
                goal, scale = rng.uniform(lower, upper), rng.uniform(0.1, 0.6)
                start = np.clip(controller.reference, robot.limits.lower, robot.limits.upper)
                move = point_to_point(robot, start, goal, speed_scale=scale)
                self._try(controller.follow, move)
                self.run(move.duration * (rng.uniform(0.2, 0.9) if job < 0.15 else 1.0))
                if job < 0.07:
                    controller.cancel()
                self.run(rng.uniform(0.0, 0.7) * (not 0.07 < job < 0.15))
            elif job < 0.7:
                twist = rng.uniform(-0.08, 0.08, 6)
                for _ in range(50):
                    self._try(controller.target_twist, twist)
                    self.run(0.02)
                self.run(0.5)
            elif job < 0.85:
                self.run(rng.uniform(1.0, 8.0))
            elif controller.mode == "holding":
                self._grip()
        return controller.fault and f"by {self.faulted_by:.1f} s, {controller.reason}"

    def run(self, duration):
        arm, step, states = self.arm, self.controller.step, self._states
        substeps = range(round(self.period / DT))
        for lost in (self.rng.random(round(duration / self.period)) < LOST).tolist():
            states.append(arm.read())
            q, v = states[0]
            if lost and self.time:
                command = step(self.time)
            else:
                command = step(self.time, q, v if self.has_velocities else None)
            for _ in substeps:
                arm.step(command)
            self.time += self.period
        if self.controller.fault:
            self.faulted_by = min(self.faulted_by, self.time)

    def _grip(self):
        """Take the load up or put it down. Its weight passes over in a tenth of a second."""
        before, self.load = self.load, LOAD - self.load
        for mass in np.linspace(before, self.load, 11)[1:]:
            self.arm.carry(mass)
            self.run(0.01)
        self.run(0.5)

    @staticmethod
    def _try(ask, value):
        try:
            ask(value)
        except InputError:  # a refusal is no fault
            return
