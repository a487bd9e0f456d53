"""What goes wrong. Each mishap lasts from `start` to `end`, on a Cell's own time."""

import math
from dataclasses import dataclass

import numpy as np

from robot_mechanics.control import LAWS
from support.faults.arm import DT

WALL_STIFFNESS, WALL_DAMPING = 2e4, 30.0


@dataclass
class Mishap:
    start: float
    duration: float = math.inf

    @property
    def end(self):
        return self.start + self.duration

    def plan(self, cell):
        waiting = [(self.start, self.begin), (self.end, self.finish)]

        def attend():
            while waiting and cell.time >= waiting[0][0] - 1e-9:
                waiting.pop(0)[1](cell)

        cell.each_cycle.append(attend)

    def begin(self, cell):
        raise NotImplementedError

    def finish(self, cell):
        pass


@dataclass
class BadStates(Mishap):
    kind: str = "lost"
    joint: int = 0
    KINDS = (
        "lost",
        "nan",
        "zeros",
        "garbage",
        "repeated",
        "repeated at rest",
        "one frozen",
        "one zero",
        "no speed",
    )

    def begin(self, cell):
        self._first, self._rng = None, cell.rng
        cell.spoilers.append(self._spoil)

    def finish(self, cell):
        cell.spoilers.remove(self._spoil)

    def _spoil(self, state):
        if self._first is None:
            self._first = state
        state, first, joint = state.copy(), self._first, self.joint
        match self.kind:
            case "lost":
                return None
            case "nan":
                state[0] = math.nan
            case "zeros":
                state[:] = 0.0
            case "garbage":
                state = self._rng.uniform(-3.0, 3.0, state.shape)
            case "repeated":
                return first
            case "repeated at rest":
                state[0], state[1] = first[0], 0.0
            case "one frozen":
                state[:, joint] = first[:, joint]
            case "one zero":
                state[0, joint] = 0.0
            case "no speed":
                state[1] = 0.0
        return state


@dataclass
class Ignored(Mishap):
    """The driver takes no commands, and a hand moves the arm by `shift` in the first `moving` s."""

    shift: object = 0.0
    moving: float = 0.5

    def begin(self, cell):
        arm, limits = cell.arm, cell.robot.limits
        target = np.clip(arm.q + self.shift, limits.lower + 0.1, limits.upper - 0.1)
        shift, steps = np.where(self.shift, target - arm.q, 0.0), iter(range(10**9))
        coasting = arm.v.copy()

        def move():
            t = DT * next(steps)
            u = min(t / self.moving, 1.0)
            slowed = np.sign(coasting) * np.maximum(np.abs(coasting) - 20.0 * t, 0.0)
            arm.v[:] = slowed + shift * 30.0 * (u * (1.0 - u)) ** 2 / self.moving

        self._move, arm.braked = move, True
        cell.each_step.append(move)

    def finish(self, cell):
        cell.each_step.remove(self._move)
        cell.arm.braked = False


@dataclass
class Wall(Mishap):
    """A stiff wall appears just ahead of a joint. `pressed` has its torque for each millisecond."""

    joint: int = 0

    def begin(self, cell):
        arm, joint, self.pressed = cell.arm, self.joint, []
        side = math.copysign(1.0, arm.v[joint])
        place = arm.q[joint] + side * 1e-3

        def resist():
            depth = side * (arm.q[joint] - place)
            torque = WALL_STIFFNESS * depth + WALL_DAMPING * side * arm.v[joint]
            self.pressed.append(max(torque, 0.0) if depth > 0.0 else 0.0)
            arm.pushed[joint] = -side * self.pressed[-1]

        self._resist = resist
        cell.each_step.append(resist)

    def finish(self, cell):
        cell.each_step.remove(self._resist)
        cell.arm.pushed[self.joint] = 0.0


@dataclass
class Load(Mishap):
    mass: float = 2.0

    def begin(self, cell):
        cell.arm.carry(self.mass)


@dataclass
class Starved(Mishap):
    """The controller gets to run in only a `share` of the driver's cycles."""

    share: float = 0.06

    def begin(self, cell):
        def draw():
            lucky = cell.rng.random() < self.share or cell.time > self.end - 1e-9
            cell.answers = lucky and not cell.dead

        cell.each_cycle.append(draw)


@dataclass
class Late(Mishap):
    """The states fall behind, by one cycle in ten, until they are `delay` seconds late."""

    delay: float = 0.03

    def begin(self, cell):
        def fall_behind():
            if cell.index(cell.time) % 10 == 0 and cell.delay * cell.period < self.delay:
                cell.delay += 1

        cell.each_cycle.append(fall_behind)


@dataclass
class Silent(Mishap):
    """The controller freezes and thaws, or with `restarts` dies and is started again."""

    restarts: bool = False

    def begin(self, cell):
        cell.answers, cell.dead = False, True

    def finish(self, cell):
        cell.answers, cell.dead = True, False
        if self.restarts:
            cell.restart()


@dataclass
class MotorsCease(Mishap):
    def begin(self, cell):
        cell.sends_motors = False


@dataclass
class Stop(Mishap):
    def begin(self, cell):
        cell.controller.stop()


@dataclass
class NewLaw(Mishap):
    law: str = "computed_torque"

    def begin(self, cell):
        cell.controller.change({"law": self.law})


@dataclass
class LawFails(Mishap):
    def begin(self, cell):
        class Broken(LAWS["computed_torque"]):
            def _warm_up(self):
                pass

            def _torque(self, *_):
                raise ZeroDivisionError("a bug")

        cell.controller.change({"law": Broken(cell.controller.model)})
