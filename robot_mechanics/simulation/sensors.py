"""What lies between a plant and its controller: noise, delay and lost messages."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robot_mechanics._checks import Array, positive
from robot_mechanics.errors import InputError
from robot_mechanics.simulation.plant import Plant

LONGEST_DELAY = 10.0


@dataclass(frozen=True, kw_only=True)
class Sensors:
    """How imperfect the measurements are. The same ``seed`` gives the same imperfections.

    The noises are standard deviations of white Gaussian noise (rad or m, per second, Nm or N).
    A state arrives ``delay`` seconds late, rounded to whole steps. Each state and each command
    is lost with the probability ``drop_rate``.
    """

    position_noise: float = 0.0
    velocity_noise: float = 0.0
    effort_noise: float = 0.0
    delay: float = 0.0
    drop_rate: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        bounds = {"delay": LONGEST_DELAY, "drop_rate": 1.0}
        for name, value in vars(self).items():
            if positive(value, name, allow_zero=True) > bounds.get(name, math.inf):
                raise InputError(f"{name} must be at most {bounds[name]:g}, but is {value}")
        if not isinstance(self.seed, int | np.integer):
            raise InputError(f"seed must be a whole number, but is {self.seed!r}")


class Measurement(NamedTuple):
    """A state as it was after ``step`` steps. An elastic plant's motors follow its links."""

    step: int
    q: Array
    v: Array
    effort: Array


def has_motor_encoders(plant: Plant) -> bool:
    return hasattr(plant, "motor_q")


def true_state(plant: Plant, step: int) -> Measurement:
    q, v, effort = plant.q, plant.v, plant.torque
    if has_motor_encoders(plant):
        q = np.concatenate([q, plant.motor_q])  # type: ignore[attr-defined]
        v = np.concatenate([v, plant.motor_v])  # type: ignore[attr-defined]
        effort = np.concatenate([effort, effort])
    return Measurement(step, q, v, effort)


class Channel:
    """Applies ``sensors`` to a plant that has stood at its present state until now."""

    def __init__(self, plant: Plant, sensors: Sensors) -> None:
        self._plant = plant
        self._drop_rate = sensors.drop_rate
        # Separate streams, so that turning one fault on leaves the others as they were.
        seeds = np.random.SeedSequence(sensors.seed).spawn(3)
        self._noise, self._lost_states, self._lost_commands = map(np.random.default_rng, seeds)
        self._deviations = np.array(
            [[sensors.position_noise], [sensors.velocity_noise], [sensors.effort_noise]]
        )
        self._noisy = bool(self._deviations.any())
        late = round(sensors.delay / plant.dt)
        self._on_the_way = deque(self._sample(step) for step in range(-late, 0))

    def measure(self, step: int) -> Measurement:
        """The state that is due now. Call it once a step."""
        self._on_the_way.append(self._sample(step))
        return self._on_the_way.popleft()

    def loses_state(self) -> bool:
        return self._drop_rate > 0.0 and self._lost_states.random() < self._drop_rate

    def loses_command(self) -> bool:
        return self._drop_rate > 0.0 and self._lost_commands.random() < self._drop_rate

    def _sample(self, step: int) -> Measurement:
        state = true_state(self._plant, step)
        if not self._noisy:
            return state
        noise = self._deviations * self._noise.standard_normal((3, len(state.q)))
        return Measurement(step, *(noise + state[1:]))
