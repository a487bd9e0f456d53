"""From joint-state messages and the time of their arrival to the arguments of a cycle."""

import math
from collections.abc import Sequence

from robot_mechanics.runtime.cycle import Cycle
from robot_mechanics.runtime.states import State, StateAssembler, motor_names

Arguments = tuple[float, Sequence[float] | None, Sequence[float] | None]


class Feed:
    """The link-side states, and an elastic arm's motor-side ones, on the arm's own time line."""

    def __init__(self, joint_names: Sequence[str]) -> None:
        self.links = StateAssembler(joint_names)
        self.motors = StateAssembler(motor_names(joint_names))
        self.state: State | None = None  # what the last call of `take` found
        self.problem = ""  # or what was wrong with a message
        self._joint_names = list(joint_names)
        self._time = 0.0
        self._pace = 1.0  # seconds of waiting for each of the arm's; more in a slow simulation
        self._awaits_motors = True

    def add(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        stamp: float,
    ) -> None:
        self.links.add(names, positions, velocities, stamp)
        if names != self._joint_names:
            self.motors.add(names, positions, velocities, stamp)

    def take(self, cycle: Cycle, now: float, *, with_motors: bool = False) -> Arguments:
        """t, q and v for what has come. The rest goes straight into ``cycle``."""
        links, motors, w = self.links, self.motors.take(now), cycle.w
        if motors is not None:
            cycle.give_motors(motors.q, motors.v)
        # Motor states in a message of their own get one call's time to arrive.
        wait = with_motors and not w["motors_given"] and self._awaits_motors
        self._awaits_motors = not wait
        waited = links.silence(now)
        self.state = state = None if wait else links.take(now)
        self.problem, links.problem, self.motors.problem = links.problem, "", ""
        if state is None or state.repeated or self.problem:
            w["waited"] = waited
            spoiled = [math.nan] if self.problem else None
            return self._time + waited / self._pace, spoiled, None
        self._time += state.dt
        self._pace = max(
            self._pace + (min(waited / state.dt, 4 * self._pace) - self._pace) / 16, 1.0
        )
        w["waited"], w["spacing"] = state.gap, links.spacing
        return self._time, state.q, state.v
