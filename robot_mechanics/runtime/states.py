"""Turn joint-state messages, as drivers really send them, into whole states on one time line."""

import array
import math
import statistics
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from robot_mechanics.runtime.kernels.completion import ABSURD

LONGEST_STEP = 0.25  # s; a longer step says nothing about the usual one
LONGEST_JITTER = 0.05  # s; without stamps, states that are later than this were lost
LATE_WINDOW = 0.1  # s; a message at most this much older than the last one was overtaken ...
MOST_LATE_IN_A_ROW = 2  # ... unless they keep coming, and then the clock went back
MOST_LAYOUTS = 64
RECENT_STEPS = 256  # from which the usual step is learnt


@dataclass(slots=True)
class State:
    """Every joint at one time, as it was sent. A velocity that was not is NaN."""

    q: Sequence[float]
    v: Sequence[float]
    dt: float  # s since the previous state, always positive
    gap: float  # s without a state, by the stamps or by arrival, whichever is longer
    repeated: bool = False  # the previous state, sent again


@dataclass(slots=True)
class _Layout:
    """Where our joints lie in messages with one list of names, and that sender's last stamp."""

    joints: list[int]
    columns: list[int]
    members: frozenset[int]
    whole: bool  # exactly our joints, in our order
    stamp: float = 0.0
    late: int = 0


class StateAssembler:
    """Collects messages until every joint has reported, then gives one :class:`State`.

    Joints are matched by name, in any order and from any number of senders. Time steps come
    from the stamps, or from the arrival times where the stamps are zero.
    """

    def __init__(self, joint_names: Sequence[str]) -> None:
        self._names = tuple(joint_names)
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._q = self._v = array.array("d", [0.0] * len(self._names))
        self._everyone = frozenset(range(len(self._names)))
        self._awaited = self._everyone
        self._newest = 0.0  # stamp of the state being collected
        self._stamp = 0.0  # stamp of the last state given
        self._assumed = 0.0  # time counted while the stamps stood still
        self._arrival = 0.0
        self._period = 1e-3
        self._steps = 0
        self._recent: deque[float] = deque(maxlen=RECENT_STEPS)
        self.last: State | None = None
        self.spacing = 0.0  # s between the stamps of one sender's last two messages
        self.problem = ""  # what was wrong with a message

    def add(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        stamp: float,
    ) -> None:
        """Take one message. One with unusable positions is left out, and sets ``problem``."""
        layout = self._layouts.get(tuple(names)) or self._new_layout(names)
        if not layout.members or self._overtaken(layout, stamp):
            return
        if len(positions) != len(names):
            self.problem = f"a joint state has {len(names)} names but {len(positions)} positions"
            return
        if not math.hypot(*positions) < ABSURD and self._spoiled(layout, positions):
            return
        if len(velocities) != len(names):
            velocities = [math.nan] * len(names)
        if layout.whole:
            self._q, self._v = array.array("d", positions), array.array("d", velocities)
        else:
            self._q, self._v = self._q[:], self._v[:]
            for joint, column in zip(layout.joints, layout.columns):
                self._q[joint], self._v[joint] = positions[column], velocities[column]
        self._awaited -= layout.members
        self._newest = stamp if layout.whole else max(stamp, self._newest)

    def take(self, now: float) -> State | None:
        """The new state, if every joint has reported since the last. ``now`` is in seconds."""
        if self._awaited:
            return None
        q, v, stamp, last = self._q, self._v, self._newest, self.last
        self._awaited, self._newest = self._everyone, 0.0
        if last is None:
            state = State(q, v, self._period, 0.0)
        elif stamp and stamp == self._stamp and q == last.q:
            return State(last.q, last.v, last.dt, 0.0, repeated=True)
        else:
            state = State(q, v, *self._time_step(stamp, now))
        self._stamp, self._arrival, self.last = stamp, now, state
        return state

    def silence(self, now: float) -> float:
        """Seconds since the last new state; 0 until states have begun to flow."""
        return now - self._arrival if self._steps else 0.0

    def awaited(self) -> list[str]:
        """The joints that have not reported since the last whole state."""
        return [self._names[joint] for joint in sorted(self._awaited)]

    def _new_layout(self, names: Sequence[str]) -> _Layout:
        if len(self._layouts) >= MOST_LAYOUTS:
            self._layouts.clear()
        column_of = {name: column for column, name in enumerate(names)}
        joints = [joint for joint, name in enumerate(self._names) if name in column_of]
        columns = [column_of[self._names[joint]] for joint in joints]
        layout = self._layouts[tuple(names)] = _Layout(
            joints, columns, frozenset(joints), whole=tuple(names) == self._names
        )
        return layout

    def _overtaken(self, layout: _Layout, stamp: float) -> bool:
        if stamp and 0.0 < layout.stamp - stamp <= LATE_WINDOW and layout.late < MOST_LATE_IN_A_ROW:
            layout.late += 1
            return True
        if stamp != layout.stamp:
            self.spacing = stamp - layout.stamp if layout.stamp else 0.0
        layout.stamp, layout.late = stamp, 0
        return False

    def _spoiled(self, layout: _Layout, positions: Sequence[float]) -> bool:
        for joint, column in zip(layout.joints, layout.columns, strict=True):
            if not abs(positions[column]) < ABSURD:
                self.problem = f"the position of {self._names[joint]} is {positions[column]}"
                return True
        return False

    def _time_step(self, stamp: float, now: float) -> tuple[float, float]:
        """The step to advance by, and the time that passed without a state."""
        waited = self.silence(now)
        self._steps += 1
        if not (stamp and self._stamp):
            # Arrival times jitter, and messages come in bursts: count whole usual steps.
            elapsed = now - self._arrival
            if 0.0 <= elapsed < LONGEST_STEP:
                self._learn_period(elapsed, statistics.fmean)
            return (
                waited if waited > max(LONGEST_JITTER, 4 * self._period) else self._period
            ), waited
        elapsed = stamp - self._stamp
        if elapsed == 0.0:  # a clock coarser than the states
            self._assumed += self._period
            return self._period, waited
        dt, self._assumed = elapsed - self._assumed, 0.0
        if dt <= 1e-6:
            return self._period, waited
        if dt < LONGEST_STEP:
            self._learn_period(dt, statistics.median_low)  # which lost states do not lengthen
        return dt, max(waited, dt)

    def _learn_period(self, step: float, typical: Callable[[Sequence[float]], float]) -> None:
        self._recent.append(step)
        if self._steps < RECENT_STEPS // 4 or self._steps % (RECENT_STEPS // 4) == 0:
            self._period = typical(self._recent) or self._period


def motor_names(joint_names: Sequence[str]) -> list[str]:
    """What the motor-side encoders of an elastic arm are called in joint states."""
    return [f"{name}_motor" for name in joint_names]
