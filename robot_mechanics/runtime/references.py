"""Reference motions: joining a trajectory smoothly, and two ways of coming to rest.

Each has a ``duration`` and ``sample(t)``, whose rows are q and its first four derivatives.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.motion.trajectory import Trajectory, hermite

ORDER = 4
SHORTEST_BRAKE = 0.05  # s
SHORTEST_BLEND = 0.1  # s


class Motion(Protocol):
    @property
    def duration(self) -> float: ...

    def sample(self, t: float) -> Array: ...


def rows_at(q: Array, v: Array | float = 0.0) -> Array:
    """The reference rows for a position and a constant velocity."""
    rows = np.zeros((ORDER + 1, len(q)))
    rows[0], rows[1] = q, v
    return rows


def between(start: Array, end: Array, duration: float) -> Trajectory:
    """One piece from rows to rows: linear, cubic or quintic for one, two or three rows."""
    return hermite(np.array([0.0, duration]), np.array([start, end]))


def blend_time(difference: Array, speed: Array, acceleration: Array) -> float:
    """Time in which a quintic removes a difference in (q, v) within a speed and acceleration."""
    distance, velocity = np.abs(difference[:2])
    # The peaks of the quintic Hermite basis functions and of their derivatives.
    needs = (
        1.875 * distance / speed,
        np.sqrt(5.774 * distance / acceleration) + 3.941 * velocity / acceleration,
    )
    return max(SHORTEST_BLEND, float(np.max(needs)))


@dataclass(frozen=True)
class Course:
    """A trajectory that begins at ``start`` (negative: it began already), after a lead-in."""

    trajectory: Trajectory
    start: float = 0.0
    lead_in: Trajectory | None = None

    @property
    def duration(self) -> float:
        return self.start + self.trajectory.duration

    def sample(self, t: float) -> Array:
        if self.lead_in is not None and t < self.start:
            return self.lead_in.sample(t, order=ORDER)
        return self.trajectory.sample(t - self.start, order=ORDER)


class Blend:
    """A motion from time ``start`` on, entered from other rows without a step in q, v or a."""

    def __init__(
        self, motion: Motion, rows: Array, speed: Array, acceleration: Array, start: float = 0.0
    ) -> None:
        difference = (rows - motion.sample(start))[:3]
        self.blend_time = blend_time(difference, speed, acceleration)
        self._fade = between(difference, np.zeros_like(difference), self.blend_time)
        self._motion, self._start = motion, start
        self.duration = max(motion.duration - start, self.blend_time)

    def sample(self, t: float) -> Array:
        rows = self._motion.sample(self._start + t)
        return rows + self._fade.sample(t, order=ORDER) if t < self.blend_time else rows


class Slowdown:
    """Comes to rest along a motion's own path, by slowing its clock: q(t) = motion(s(t)).

    The rate s' falls from 1 to 0 as 1 - 3u^2 + 2u^3 with u = t / duration, so the acceleration
    has no step, and the arm stays on the path that was checked for collisions and limits.
    """

    def __init__(self, motion: Motion, start: float, deceleration: Array) -> None:
        self._motion, self._start = motion, start
        speed = np.abs(motion.sample(start)[1])
        self.duration = max(SHORTEST_BLEND, 1.5 * float(np.max(speed / deceleration)))

    def sample(self, t: float) -> Array:
        s, s1, s2, s3, s4 = _fading_rate(t, self.duration)
        chain_rule = np.array(
            [
                [1.0, 0.0, 0.0, 0.0, 0.0],
                [0.0, s1, 0.0, 0.0, 0.0],
                [0.0, s2, s1**2, 0.0, 0.0],
                [0.0, s3, 3 * s1 * s2, s1**3, 0.0],
                [0.0, s4, 3 * s2**2 + 4 * s1 * s3, 6 * s1**2 * s2, s1**4],
            ]
        )
        return chain_rule @ self._motion.sample(self._start + float(s))


class Brake:
    """Brings each joint to rest in its own time T: gently, over the distance v T / 2.

    A joint that has less ``room`` than that brakes at once and hardest at first, over v T / 3.
    It may be braking already, and a gentle start would let go of it.
    """

    def __init__(self, q: Array, v: Array, deceleration: Array, room: Array) -> None:
        speed = np.maximum(np.abs(v), 1e-9)
        usual = np.maximum(1.5 * speed / deceleration, SHORTEST_BRAKE)
        self._urgent = room < speed * usual / 2
        self._times = np.where(self._urgent, np.maximum(3.0 * room / speed, usual / 4), usual)
        self._q, self._v = q, v
        self.duration = float(self._times.max())

    def sample(self, t: float) -> Array:
        rates = _fading_rate(t, self._times)
        if self._urgent.any():
            rates = np.where(self._urgent, _falling_rate(t, self._times), rates)
        rows = self._v * rates
        rows[0] += self._q
        return rows


def _fading_rate(t: float, duration: float | Array) -> Array:
    """s and four derivatives, where s' = 1 - 3u^2 + 2u^3 until u = t / duration reaches 1."""
    u = np.minimum(t / duration, 1.0)
    running = u < 1.0
    return np.array(
        [
            duration * (u - u**3 + u**4 / 2),
            1 - 3 * u**2 + 2 * u**3,
            6 * (u**2 - u) / duration,
            running * (12 * u - 6) / duration**2,
            running * 12 / duration**3,
        ]
    )


def _falling_rate(t: float, duration: Array) -> Array:
    """The same for s' = (1 - u)^2."""
    left = np.maximum(1.0 - t / duration, 0.0)
    return np.array(
        [
            duration * (1 - left**3) / 3,
            left**2,
            -2 * left / duration,
            (left > 0.0) * 2 / duration**2,
            np.zeros_like(left),
        ]
    )
