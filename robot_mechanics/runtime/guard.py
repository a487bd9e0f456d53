"""Takes the arm over when the controller falls silent.

It runs the controller's own cycle. While it only watches, that learns the load from the commands
that it hears, and judges the states. It then damps the arm at the rate d, and holds it:

    damping:  tau = h + load - M d v
    holding:  tau = h + load - M (d v + d^2/4 (q - q_hold))

An arm that takes velocities has its last command ramped down to zero.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.errors import InputError
from robot_mechanics.runtime.cycle import Cycle
from robot_mechanics.runtime.feed import Feed
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels.cycle import COMMAND
from robot_mechanics.runtime.kernels.entry import TAKE_OVER
from robot_mechanics.runtime.kernels.record import BRAKE, DAMP, STOPPED, WATCHING
from robot_mechanics.runtime.kernels.reference import RESTING_SPEED
from robot_mechanics.runtime.options import ControllerLimits, Options, commanded_model
from robot_mechanics.runtime.runaway import Runaway

URGENT_SHARE = 0.2  # of the timeout: all that is waited near a limit, or on spoiled states
_IN_FLIGHT = 2  # messages that one side may seem to be ahead by, even in lockstep


class GuardMode(str, Enum):
    WAITING = "waiting"  # for a controller to watch
    WATCHING = "watching"
    DAMPING = "damping"
    HOLDING = "holding"


class Guard:
    """Feed ``states`` and :meth:`heard`, and publish what :meth:`update` returns.

    If states and commands cease together, a simulation may have been paused. That is no excuse for
    a controller that would have braked without states: set ``expects_braking`` for it.
    """

    def __init__(self, robot: Robot, options: Options, *, timeout: float, damping: float) -> None:
        """``timeout`` is how long states may go unanswered (s), ``damping`` is d (1/s)."""
        if options.output == "position":
            raise InputError("an arm that takes positions needs no guard: it stays at the last one")
        self.states = Feed(robot.joint_names)
        self.cycle = Cycle(robot, commanded_model(robot, options))
        self._bounds = ControllerLimits(robot, options)
        self.cycle.configure(replace(options, state_timeout=0.0), self._bounds)
        self.cycle.set_stop_gains(damping**2 / 4, damping)
        self.cycle.set(brakes_hard=True, law_damping=damping, follows=True)
        self._timeout, self._damping = timeout, damping
        self.expects_braking = self._armed = self._in_charge = False
        self._unanswered_since: float | None = None
        self._gap_excused = False
        self._heard_in_silence = self._unanswered = 0
        self._runaway = Runaway(self.cycle, timeout)

    @property
    def mode(self) -> GuardMode:
        if not self._in_charge:
            return GuardMode.WATCHING if self._armed else GuardMode.WAITING
        return GuardMode.DAMPING if self.cycle.w["source"] in (DAMP, BRAKE) else GuardMode.HOLDING

    def heard(self, command: Sequence[float]) -> None:
        """The controller spoke, and has the arm again. A command that a driver drops is silence."""
        if not self.cycle.take_foreign_command(command):
            return
        if self._in_charge:
            self.cycle.set(phase=WATCHING, cause=causes.NONE, yielding=False)
        self._armed, self._in_charge, self._unanswered_since = True, False, None
        self._heard_in_silence, self._unanswered = self._heard_in_silence + 1, 0

    def update(self, now: float) -> Array | None:
        """The command to publish, or None while the controller is in charge.

        Call this every few milliseconds even when no state comes.
        """
        cycle = self.cycle
        t, q, v = self.states.take(cycle, now)
        if not self._armed:
            return None
        if q is not None:
            self._heard_in_silence, self._unanswered = 0, self._unanswered + 1
        if not self._in_charge:
            self._watch(now, has_state=q is not None)
        due = cycle.step(t, q, v) & COMMAND
        return cycle.command if due and cycle.w["phase"] == STOPPED else None

    def _watch(self, now: float, *, has_state: bool) -> None:
        cycle, w = self.cycle, self.cycle.w
        # Either side has gone on without the other, so a silence is no pause in lockstep.
        runs_on = max(self._heard_in_silence, self._unanswered) > _IN_FLIGHT
        w["state_timeout"] = self._timeout if runs_on or self.expects_braking else 0.0
        if not (has_state or runs_on or (self.expects_braking and w["blind"])):
            return
        waited = self._unanswered_for(now)
        runs_away = waited and has_state and self._runaway.judge(now, waited)
        if (runs_away or self._waited_enough(waited)) and w["phase"] == WATCHING:
            cycle.do(TAKE_OVER)
            cycle.set(state_timeout=np.inf, command=cycle["foreign_command"])
            self._in_charge = True

    def _unanswered_for(self, now: float) -> float:
        """Counted from a state, so that an arm that falls silent does not blame the controller."""
        state = self.states.state
        if self._unanswered_since is None:
            self._unanswered_since, self._gap_excused = now, False
        elif state is not None and state.gap > self._timeout and not self._gap_excused:
            # Only once, or states that come slower than the timeout would excuse it for ever.
            self._unanswered_since, self._gap_excused = now, True
        return now - self._unanswered_since

    def _waited_enough(self, waited: float) -> bool:
        if waited <= URGENT_SHARE * self._timeout:
            return False
        q, v, speed = self.cycle.q, self.cycle.v, np.abs(self.cycle.v)
        braking = np.maximum(2.0 / self._damping, speed / (2.0 * self._bounds.deceleration))
        cramped = self._bounds.room(q, v) < speed * (self._timeout + braking)
        # A starved controller changes the torque too slowly to brake without feedback.
        spoiled = self.cycle.w["blind"] and self.cycle.w["doubt"] != causes.NONE
        return waited > self._timeout or bool(spoiled or (cramped & (speed > RESTING_SPEED)).any())
