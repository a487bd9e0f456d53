"""Draws a robot, a law, a profile, a motion and one or two mishaps from a seed, and runs them."""

from dataclasses import dataclass

import numpy as np

from robot_mechanics.control import LAWS
from robot_mechanics.errors import InputError
from robot_mechanics.motion import Trajectory
from support.faults import mishaps as bad
from support.faults.arm import described
from support.faults.cell import Cell, Setup

BEGINS = 0.15  # s after the first state
LONGEST_SETTLING = 6.0  # s
AT_REST = 0.02  # rad/s


@dataclass
class Trial:
    """The motion is a quintic by `shift` that peaks at `speed` (rad/s), or a `twist` stream."""

    setup: Setup
    mishaps: list
    shift: object = 0.0
    speed: float = 0.4
    twist: object = None

    def run(self):
        """Until every mishap is over, and then until the arm has rested for 0.3 s."""
        self.cell = cell = Cell(self.setup)
        for mishap in self.mishaps:
            mishap.plan(cell)
        cell.run(BEGINS)
        self._start_motion(cell)
        over = max((x.end if x.end < np.inf else x.start for x in self.mishaps), default=0.0)
        over = over if self.mishaps else BEGINS + self.duration
        cell.run(max(over - cell.time, 0.0) + 0.3)
        calm, since, faults = 0, cell.time, len(cell.faults)
        while calm < 6 and cell.time < since + LONGEST_SETTLING + self.duration:
            if len(cell.faults) > faults:  # a stop gets its time, however late it comes
                since, faults = cell.time, len(cell.faults)
            cell.run(0.05)
            calm = calm + 1 if np.abs(cell.arm.v).max() < AT_REST else 0
        self.rests = calm == 6
        return self

    @property
    def duration(self):
        return max(1.875 * np.abs(self.shift).max() / self.speed, 0.6)

    def _start_motion(self, cell):
        controller = cell.controller
        if controller.obstacle_to_moving():
            return
        if self.twist is not None:

            def stream():
                controller = cell.controller
                due = cell.index(cell.time) % 20 == 0 and cell.time < BEGINS + 1.2
                if due and not controller.obstacle_to_moving():
                    controller.streams.set_twist(self.twist)

            cell.each_cycle.append(stream)
        elif np.any(self.shift):
            start, rest = controller.cycle.rows[0].copy(), np.zeros((2, cell.robot.dof))
            path = Trajectory.from_points(
                [0.0, self.duration], [start, start + self.shift], rest, rest
            )
            try:
                controller.follow(controller.follower.prepare_trajectory(path))
            except InputError as refusal:
                raise AssertionError(f"an ordinary goal was refused: {refusal}") from None


def draw(seed):
    rng = np.random.default_rng(seed)
    name = rng.choice(["panda", "ur5e"]).item()
    robot = described(name)
    lower = np.maximum(robot.limits.lower + 0.15, robot.home - 1.5)
    upper = np.minimum(robot.limits.upper - 0.15, robot.home + 1.5)
    setup = Setup(
        name,
        rng.choice(["known", "unknown", "absent"], p=[0.35, 0.45, 0.2]).item(),
        hardware=rng.random() < 0.5,
        law="computed_torque" if rng.random() < 0.5 else rng.choice(list(LAWS)).item(),
        delay=int(rng.integers(0, 3)),
        noisy=rng.random() < 0.8,
        motors=rng.random() < 0.1,
        q0=rng.uniform(lower, upper),
        seed=seed,
    )
    speed = rng.uniform(0.15, 0.4) if rng.random() < 0.5 else rng.uniform(0.4, 1.8)
    shift = rng.uniform(-1.0, 1.0, robot.dof) * (rng.random(robot.dof) < 0.7)
    shift *= speed * rng.uniform(0.9, 1.6) / 1.875 / max(np.abs(shift).max(), 0.1)
    trial = Trial(setup, [], np.clip(setup.q0 + shift, lower, upper) - setup.q0, speed)
    if (kind := rng.random()) < 0.2:
        trial.shift = 0.0
        trial.twist = rng.uniform(-0.1, 0.1, 6) if kind < 0.1 else None
    start = BEGINS + rng.uniform(0.1, 0.9) * trial.duration
    trial.mishaps.append(draw_mishap(rng, start, trial, None))
    if rng.random() < 0.5:
        soon = rng.uniform(0.0, 0.15) if rng.random() < 0.6 else rng.uniform(0.15, 1.0)
        trial.mishaps.append(draw_mishap(rng, start + soon, trial, type(trial.mishaps[0])))
    return trial


def draw_mishap(rng, start, trial, other_than):
    setup, dof = trial.setup, len(trial.setup.q0)
    moving = rng.uniform(0.4, 1.0)
    by_hand = rng.choice([0.0, 0.1, 0.6]) * rng.choice([-1.0, 0.0, 1.0], dof)
    kind = rng.choice(bad.BadStates.KINDS).item()
    following = [name for name in LAWS if not LAWS[name].needs_motor_state]
    options = [
        (6, bad.BadStates(start, rng.choice([0.002, 0.02, 0.1, 0.6]), kind, rng.integers(dof))),
        (3, bad.Ignored(start, moving + rng.uniform(0.0, 0.8), by_hand, moving)),
        (2, bad.Wall(start, rng.choice([1.05, rng.uniform(0.05, 1.0)]), rng.integers(2))),
        (2, bad.Silent(start, rng.uniform(0.005, 0.8), restarts=False)),
        (1, bad.Silent(start, rng.uniform(0.3, 0.8), restarts=True)),
        (1, bad.Starved(start, rng.uniform(0.3, 1.2), rng.choice([0.06, 0.3]))),
        (1, bad.Late(start, 0.4, delay=rng.uniform(0.01, 0.035))),
        (1, bad.Load(start, mass=rng.uniform(0.5, 2.0))),
        (1, bad.Stop(start)),
        (1, bad.NewLaw(start, law=rng.choice(following).item())),
        (0.5, bad.LawFails(start)),
        (0.5, bad.MotorsCease(start)),
    ]
    # No hand drags an arm through a wall.
    holds = bad.Ignored, bad.Wall
    excluded = holds if other_than in holds else (other_than,)
    weights = np.array([weight * (type(x) not in excluded) for weight, x in options])
    mishap = options[rng.choice(len(options), p=weights / weights.sum())][1]
    setup.motors |= isinstance(mishap, bad.MotorsCease)
    # As a user must, set the threshold above the friction that the description lacks.
    watched = isinstance(mishap, bad.Wall) and setup.robot == "panda" and rng.random() < 0.7
    if watched and setup.rotors != "unknown":
        setup.settings["collision_torque"] = 5.0
    return mishap
