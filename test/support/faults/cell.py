"""A controller, its guard and a driver around a RealArm, in simulated time."""

from collections import deque
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import yaml

from robot_mechanics._files import resource
from robot_mechanics.runtime.controller import Controller
from robot_mechanics.runtime.guard import Guard
from robot_mechanics.runtime.options import Options
from robot_mechanics.runtime.states import motor_names
from support.faults.arm import DT, RealArm, described

PROFILES = {"panda": "franka", "ur5e": "ur"}


@cache
def profile_of(name, node):
    text = resource(f"config/hardware/{name}.yaml").read_text()
    return yaml.safe_load(text)[f"/**/{node}"]["ros__parameters"]


@dataclass
class Setup:
    """`rotors` is "known" to the description, "unknown" to it, or "absent" from the arm too."""

    robot: str = "panda"
    rotors: str = "unknown"
    hardware: bool = False  # the robot's own profile, or else the defaults
    law: str = "computed_torque"
    delay: int = 2  # of the driver's cycles
    noisy: bool = True
    motors: bool = False  # the driver also sends motor-side encoders
    q0: object = None
    settings: dict = field(default_factory=dict)
    seed: int = 0
    told_delay: float = 0.0  # s

    @property
    def period(self):
        return self.parameters("controller").get("driver_period") or DT

    def parameters(self, node):
        profile = profile_of(PROFILES[self.robot] if self.hardware else "simulator", node)
        return profile | {"driver_delay": self.told_delay}


class Cell:
    """As with ros2_control, the last command stays on the motors.

    Mishaps act through `spoilers` of the state, `answers` (the controller gets to run), `delay`,
    and the arm itself. `log` has a row for each of the driver's cycles.
    """

    def __init__(self, setup):
        self.setup, self.rng = setup, np.random.default_rng(setup.seed)
        self.robot = robot = described(setup.robot, setup.rotors == "known")
        self.controller = self.new_controller()
        parameters = setup.parameters("guard")
        timeout = parameters.pop("timeout", 0.05)
        self.guard = Guard(robot, Options(**parameters), timeout=timeout, damping=30.0)
        self.guard.expects_braking = self.controller.brakes_without_states
        self.arm = RealArm(
            setup.robot,
            robot.home if setup.q0 is None else setup.q0,
            self.rng,
            rotors=setup.rotors != "absent",
            adds=setup.hardware,
            noisy=setup.noisy,
        )
        self.period = setup.period
        self.time, self.delay, self.answers = 0.0, setup.delay, True
        self.spoilers, self.each_step, self.each_cycle = [], [], []
        self.sends_motors = setup.motors or setup.law == "flatness"
        self.command, self.dead = None, False
        self.faults = []  # that the controller has reported, in order
        self.stopped_at = np.inf
        self._rows = []
        self._states, self._queue, self._takeovers = deque(maxlen=100), deque(maxlen=8), []
        self._names = list(robot.joint_names)
        self._motor_names = motor_names(self._names)

    def new_controller(self):
        setup = self.setup
        controller = Controller(self.robot, Options(**setup.parameters("controller")))
        controller.change({"law": setup.law, **setup.settings})
        return controller

    def restart(self):
        self.controller, self.answers = self.new_controller(), True
        self._queue.clear()
        self.faults.append("restart")

    @property
    def log(self):
        """Rows of q, v, command, whole torque and reference q, each (cycles, dof)."""
        return np.array(self._rows).reshape(len(self._rows), 5, -1).swapaxes(0, 1)

    def index(self, time):
        return round(time / self.period)

    def run(self, duration):
        arm, steps = self.arm, range(round(self.period / DT))
        for _ in range(self.index(duration)):
            for action in self.each_cycle[:]:
                action()
            self._exchange()
            for _ in steps:
                for action in self.each_step:
                    action()
                arm.step(self.command)
            reference = self.controller.cycle.rows[0]
            self._rows.append(np.concatenate([arm.q, arm.v, self.command, arm.torque, reference]))
            self.time = len(self._rows) * self.period

    def _exchange(self):
        controller, guard, now = self.controller, self.guard, self.time
        self._states.appendleft(self.arm.read())
        state = self._states[min(self.delay, len(self._states) - 1)]
        motors = state if self.sends_motors else None
        for spoil in self.spoilers:
            state = state if state is None else spoil(state)
        if state is not None:
            names = self._names
            if motors is not None:
                names, state = names + self._motor_names, np.hstack([state, motors])
            message = names, *state.tolist(), 100.0 + now
            guard.states.add(*message)
            self._queue.append(message)
        heard, self._takeovers = self._takeovers, []
        if (command := guard.update(now)) is not None:
            self.command = command.copy()
            self._takeovers = [self.command]
        if not self.answers:
            self._takeovers = self._takeovers or heard
            return
        while self._queue:
            controller.states.add(*self._queue.popleft())
        for command in heard:
            controller.take_over_from(command)
        if (command := controller.update(now)) is not None:
            self.command = command.copy()
            guard.heard(self.command.tolist())
        if controller.cycle.w["cause"] and controller.fault not in self.faults[-1:]:
            self.faults.append(controller.fault)
            self.stopped_at = min(self.stopped_at, now)
