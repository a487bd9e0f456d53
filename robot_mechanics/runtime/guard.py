"""Takes the arm over when the controller falls silent.

    damping:  tau = g(q) - M(q) d v
    holding:  tau = g(q) - M(q) (d v + d^2/4 (q - q_hold))

Scaling by the mass matrix gives every joint the same decay rate d, on any robot. The guard shares
no control law, gain or trajectory with the controller whose failure it covers.
"""

from collections.abc import Sequence
from enum import Enum

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.model.measures import continuous_joints
from robot_mechanics.runtime.drive import Drive
from robot_mechanics.runtime.options import Bounds, Options
from robot_mechanics.runtime.states import ArmStates, State

RESTING_SPEED = 0.05  # rad/s or m/s
# An unknown load makes a damped arm creep for ever, so damping ends after this many 1/d anyway.
LONGEST_DAMPING = 8.0
HARDEST_DAMPING = 120.0  # 1/s; stable with up to 13 ms of delay
URGENT_SHARE = 0.2  # of the timeout: all that is waited while a joint runs at a limit
LEAST_FEEDBACK = 0.1  # the share that remains even if a joint cannot bear the weight


class GuardMode(str, Enum):
    WAITING = "waiting"  # for a controller to watch
    WATCHING = "watching"
    DAMPING = "damping"
    HOLDING = "holding"


class Guard:
    """Feed ``states`` and :meth:`heard`, and publish what :meth:`update` returns."""

    def __init__(self, robot: Robot, options: Options, *, timeout: float, damping: float) -> None:
        """``timeout`` is how long states may go unanswered (s), ``damping`` is d (1/s)."""
        self.mode = GuardMode.WAITING
        self.states = ArmStates(robot.joint_names, continuous_joints(robot))
        self.drive = Drive(robot, Bounds(robot, options), options)
        self._robot, self._timeout, self._damping = robot, timeout, damping
        self._unanswered_since: float | None = None
        self._gap_excused = False
        self._damped_for = 0.0
        self._hold = robot.home
        self.drive.apply(self._torque(robot.home, np.zeros(robot.dof)), robot.home, 0.0)  # compiles

    def heard(self, command: Sequence[float]) -> None:
        """The controller spoke, and has the arm again. A command that a driver drops is silence."""
        torque = np.array(command, dtype=float)
        if torque.shape == (self._robot.dof,) and np.isfinite(torque).all():
            self.drive.command = torque
            self.mode, self._unanswered_since = GuardMode.WATCHING, None

    def update(self, now: float) -> Array | None:
        """The command to publish, or None while the controller is in charge."""
        state = self.states.take(now)
        if state is None or state.repeated or self.mode is GuardMode.WAITING:
            return None
        if self.mode is GuardMode.WATCHING:
            if not self._waited_enough(self._unanswered_for(state, now), state):
                return None
            self.mode, self._damped_for = GuardMode.DAMPING, 0.0
        # Feedback across a spring can be unstable, so an elastic arm is held by its motor side.
        felt = self.states.motors.last or state
        if self.mode is GuardMode.DAMPING:
            self._hold_once_at_rest(felt)
        self.drive.apply(self._torque(felt.q, felt.v), state.q, min(state.dt, state.period))
        return self.drive.command

    def _unanswered_for(self, state: State, now: float) -> float:
        """Counted from a state, so that an arm that falls silent does not blame the controller."""
        if self._unanswered_since is None:
            self._unanswered_since, self._gap_excused = now, False
        elif state.gap > self._timeout and not self._gap_excused:
            # Only once, or states that come slower than the timeout would excuse it for ever.
            self._unanswered_since, self._gap_excused = now, True
        return now - self._unanswered_since

    def _waited_enough(self, waited: float, state: State) -> bool:
        if waited <= URGENT_SHARE * self._timeout:
            return False
        bounds, speed = self.drive.bounds, np.abs(state.v)
        braking = np.maximum(2.0 / self._damping, speed / (2.0 * bounds.deceleration))
        cramped = bounds.room(state.q, state.v) < speed * (self._timeout + braking)
        return waited > self._timeout or bool((cramped & (speed > RESTING_SPEED)).any())

    def _hold_once_at_rest(self, state: State) -> None:
        self._damped_for += state.dt
        resting = np.abs(state.v).max() < RESTING_SPEED
        if resting or self._damped_for * self._damping > LONGEST_DAMPING:
            bounds = self.drive.bounds
            self._hold = np.clip(
                state.q, bounds.lower + bounds.margin, bounds.upper - bounds.margin
            )
            self.mode = GuardMode.HOLDING

    def _damping_within_limits(self, q: Array, v: Array) -> Array:
        """A joint coasts v / d, so d is raised until that is at most half the way to its limit."""
        room = np.maximum(self.drive.bounds.room(q, v), 1e-9)
        return np.clip(2.0 * np.abs(v) / room, self._damping, max(self._damping, HARDEST_DAMPING))

    def _torque(self, q: Array, v: Array) -> Array:
        if self.mode is GuardMode.HOLDING:
            acceleration = -self._damping * (v + self._damping / 4 * (q - self._hold))
        else:
            acceleration = -self._damping_within_limits(q, v) * v
        weight, feedback = self._robot.gravity_torque(q), self._robot.mass_matrix(q) @ acceleration
        # Too much for one joint is reduced in all, or the others would no longer balance it.
        spare = self.drive.bounds.torque - weight * np.sign(feedback)
        share = np.min(spare / np.maximum(np.abs(feedback), 1e-9))
        return weight + np.clip(share, LEAST_FEEDBACK, 1.0) * feedback
