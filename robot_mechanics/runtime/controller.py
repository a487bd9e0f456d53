"""The control loop: states, reference, safety checks, law, limits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.control import ControlLaw, JointReference
from robot_mechanics.control.gains import Tunable
from robot_mechanics.errors import InputError, RobotMechanicsError
from robot_mechanics.model.measures import continuous_joints
from robot_mechanics.runtime.drive import Drive, commanded_model
from robot_mechanics.runtime.follower import Follower, Goal, Mode
from robot_mechanics.runtime.goals import Code, GoalRefusedError
from robot_mechanics.runtime.laws import Laws
from robot_mechanics.runtime.observers import Observers
from robot_mechanics.runtime.options import Bounds, Options
from robot_mechanics.runtime.references import rows_at
from robot_mechanics.runtime.safety import Fault, Phase, Safety
from robot_mechanics.runtime.states import ArmStates, State
from robot_mechanics.runtime.streams import Streams


class Controller:
    """Feed ``states``, publish what :meth:`update` returns, then call :meth:`observe`.

    One caller at a time, except for the ``prepare`` methods, ``laws.get`` and ``check_gains``.
    """

    def __init__(self, robot: Robot, options: Options) -> None:
        self.joint_names = tuple(robot.joint_names)
        self.options = options
        self.model = commanded_model(robot, options)
        self._bounds = bounds = Bounds(robot, options)
        self.states = ArmStates(self.joint_names, continuous_joints(robot))
        self.follower = Follower(self.model, bounds)
        self.safety = Safety(self.joint_names, bounds, options)
        self.drive = Drive(robot, bounds, options)
        self.laws = Laws(self.model)
        self.streams = Streams(self.model, self.follower, self.laws)
        self.observers = Observers(self.model)
        self.state: State | None = None  # the latest measured
        self._acted: Array | None = None  # the torque up to that state, until it is observed
        self.blind = False  # commanding without states
        self._commanded_at = 0.0
        self._guards_command: Array | None = None
        self._unusable = ""
        self.configure(options, self.prepare(options))
        self._compile()

    @property
    def mode(self) -> Mode:
        phase = self.safety.phase
        return self.follower.mode if phase is Phase.RUNNING else Mode(phase.value)

    @property
    def reason(self) -> str:
        """Why the controller is waiting or stopped."""
        if self.safety.phase is not Phase.WAITING:
            return self.safety.reason
        return self._unusable or f"no state yet of {self._awaited()}"

    def update(self, now: float) -> Array | None:
        """The command for the states that have come, if one is due. ``now`` is in seconds.

        Call this every few milliseconds even when no state comes.
        """
        state = self.states.take(now, with_motors=self.laws.active.needs_motor_state)
        problem = self.states.take_problem()
        if self.state is None:
            self._unusable = problem or self._unusable
            return None if state is None else self._begin(state, now)
        if problem:
            self._fault(Fault.INVALID_STATE, problem)
        if state is None or state.repeated:
            if 0.0 < self.options.state_timeout < self.states.links.silence(now):
                return self._coast(self.state, now)
            return self.drive.command if state or problem else None

        before, self.state, self._acted = self.state, state, self.drive.torque
        self.follower.advance(state.dt)
        self.streams.advance(state.dt)
        self._inspect(state, before)
        self.follower.judge(state.q, state.v)
        if not self.laws.active.follows_reference:
            self.follower.trail(state.q, 2.0 * self.options.limit_margin)
        return self._command(state, now)

    def observe(self) -> None:
        """Run the estimators on the latest state. Apart from update, so as not to delay it."""
        acted, self._acted = self._acted, None
        if acted is None or self.state is None:
            return
        self.laws.active.set_applied_torque(self.drive.torque)
        self.observers.update(self.state, acted)
        if collision := self.observers.collision():
            self._fault(Fault.COLLISION, collision)

    def follow(self, goal: Goal, delay: float = 0.0) -> None:
        """Start a goal from ``follower.prepare``, or raise GoalRefusedError."""
        if obstacle := self.obstacle_to_moving():
            raise GoalRefusedError(obstacle)
        self.follower.start(goal, delay)

    def obstacle_to_moving(self) -> str:
        """Why goals and streams cannot be taken now, or nothing."""
        if self.safety.phase is Phase.WAITING:
            return f"the controller has not started: {self.reason}"
        if self.safety.phase is Phase.STOPPED:
            return f"the controller is stopped until ~/reset is called: {self.reason}"
        if not self.laws.chosen.follows_reference:
            return f"the law {self.laws.chosen.name} follows no motion"
        return ""

    def cancel(self) -> None:
        self.follower.end_goal(Code.SUCCESSFUL, "cancelled")
        self.follower.slow_down()

    def stop(self, reason: str = "a stop was requested") -> None:
        """Brake along the path, and hold until :meth:`reset`."""
        if self.laws.for_stopping() is not self.laws.active:
            torque = self.drive.torque
            if self._fault(Fault.STOP_REQUESTED, reason):
                self.laws.fade_from(torque)
        elif self._trip(Fault.STOP_REQUESTED, reason):
            self.follower.slow_down()

    def yield_to_guard(self, command: Array) -> None:
        """Stop at the next state, and go on from the guard's last ``command``."""
        if command.shape == self.drive.command.shape and np.isfinite(command).all():
            self._guards_command = command

    def reset(self) -> None:
        """Leave the stopped state, or raise InputError with what prevents that."""
        if self.state is None:
            raise InputError(f"the controller has not started: {self.reason}")
        if self.safety.phase is Phase.RUNNING:
            return
        if self.blind:
            raise InputError(f"there is still no valid state of {self._awaited()}")
        if self.follower.mode is Mode.BRAKING:
            raise InputError("the arm is still braking")
        if outside := self.safety.check_recoverable(self.state.q):
            raise InputError(outside[1])
        self.safety.run()
        if self.laws.active is not self.laws.chosen:
            self._activate(self.laws.chosen)
        if self.safety.recovery_target(self.state.q) is not None:
            self._take_hold(self.state)
        self.laws.fade_from(self.drive.torque)

    def prepare(self, options: Options) -> Bounds:
        """Check options, and do the slow part of :meth:`configure`."""
        bounds = Bounds(self.model, options)
        self.observers.prepare(options)
        return bounds

    def configure(self, options: Options, bounds: Bounds) -> None:
        self.options = options
        self._bounds = self.follower.bounds = self.drive.bounds = bounds
        self.safety.configure(bounds, options)
        self.observers.configure(bounds, options)
        self.laws.active.set_gains(torque_limit=bounds.torque)

    def check_gains(self, gains: Mapping[str, Mapping[str, Any]]) -> None:
        """Refuse gains, given by law or for the servo, that are not valid."""
        for name, values in gains.items():
            try:
                self._tuned(name).check_gains(**values)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None

    def set_gains(self, gains: Mapping[str, Mapping[str, Any]]) -> None:
        """Change gains that :meth:`check_gains` has passed."""
        for name, values in gains.items():
            self._tuned(name).set_gains(**values)
        if self.state is not None and self.laws.active.name in gains:
            self.laws.fade_from(self.drive.torque)

    def choose_law(self, law: ControlLaw) -> None:
        """Change to a law from ``laws.get``. While stopped, the change waits for the reset."""
        state, old = self.state, self.laws.active
        if law is self.laws.chosen:
            return
        if law.needs_motor_state and state is not None and self.states.motors.last is None:
            raise InputError(
                f"the law {law.name} needs motor-side encoders, but joint_states has no "
                f"{', '.join(self.states.motors.awaited())}"
            )
        self.laws.chosen = law
        if self.safety.phase is Phase.STOPPED:
            return
        self._activate(law)
        if state is None:
            return
        if not law.follows_reference:
            self.follower.end_goal(Code.INVALID_GOAL, f"the law was changed to {law.name}")
        if old.compliant or not law.follows_reference:
            # The arm is not where the reference is, and a stiff law would snatch it back.
            self.follower.rejoin_from(state.q, state.v)
        self.laws.fade_from(self.drive.torque)

    def _compile(self) -> None:
        home = State(self.model.home, np.zeros(self.model.dof), 1e-3, 1e-3, 0.0)
        self.safety.check(home.q, home.v, rows_at(home.q), False)
        self.safety.check_continuity(home, home)
        self.drive.apply(self.model.gravity_torque(home.q), home.q, 0.0)

    def _tuned(self, name: str) -> Tunable:
        return self.streams.servo if name == self.streams.servo.name else self.laws.get(name)

    def _awaited(self) -> str:
        motors = self.states.motors.awaited() if self.laws.active.needs_motor_state else []
        return ", ".join(self.states.links.awaited() + motors)

    def _activate(self, law: ControlLaw) -> None:
        self.laws.activate(law, self._bounds.torque)

    def _begin(self, state: State, now: float) -> Array | None:
        self.state, self._guards_command = state, None
        self.safety.run()
        self.drive.restart(self.model.gravity_torque(state.q), state.q)
        if outside := self.safety.check_recoverable(state.q):
            self._fault(*outside)
        else:
            self._take_hold(state)
        return self._command(state, now)

    def _take_hold(self, state: State) -> None:
        self.follower.brake_from(state.q, state.v)
        if (target := self.safety.recovery_target(state.q)) is not None:
            self.follower.recover_to(target)

    def _inspect(self, state: State, before: State) -> None:
        timeout = self.options.state_timeout
        if self._guards_command is not None:
            self._lose_track(
                state, Fault.GUARD_TOOK_OVER, "the guard took over, as commands ceased"
            )
            self.drive.command, self._guards_command, self.blind = self._guards_command, None, False
        elif self.blind or 0.0 < timeout < state.gap:
            reason = f"no state was handled for {state.gap:.3g} s, over state_timeout"
            self._lose_track(state, Fault.STALE_STATE, reason)
            if not self.blind:  # then we were silent too, and the guard may have had the arm
                self.drive.restart(self.model.gravity_torque(state.q), state.q)
            self.blind = False
        elif leap := self.safety.check_continuity(state, before):
            state.v = before.v  # an estimate from the leap would be worthless
            self._lose_track(state, *leap)
        elif self.safety.phase is Phase.RUNNING:
            compliant = self.laws.active.compliant
            if fault := self.safety.check(state.q, state.v, self.follower.rows, compliant):
                self._fault(*fault)
        elif self.follower.mode is Mode.BRAKING and self.safety.velocity_leapt(state, before):
            self.follower.brake_from(state.q, state.v)

    def _lose_track(self, state: State, fault: Fault, reason: str) -> None:
        """Stop, and even if stopped already, hold the arm where it now is."""
        if not self._fault(fault, reason):
            self.follower.brake_from(state.q, state.v)
        self.observers.restart()
        self._acted = None

    def _trip(self, fault: Fault, reason: str) -> bool:
        if not self.safety.trip(fault, reason):
            return False
        self.follower.end_goal(Code.PATH_TOLERANCE_VIOLATED, f"the controller stopped: {reason}")
        return True

    def _fault(self, fault: Fault, reason: str) -> bool:
        """Stop from the measured state, so that the arm no longer strains after its reference."""
        if self.state is None or not self._trip(fault, reason):
            return False
        law = self.laws.stiff if fault is Fault.LAW_FAILED else self.laws.for_stopping()
        if law is not self.laws.active:
            self._activate(law)
        self.laws.stop_fading()
        self.follower.brake_from(self.state.q, self.state.v)
        return True

    def _command(self, state: State, now: float) -> Array | None:
        law, motors = self.laws.active, self.states.motors.last
        rows = self.follower.rows[: law.reference_order + 1]
        reference = JointReference(*rows, preview=self.follower.preview)
        try:
            if motors is not None:
                law.set_motor_state(motors.q, motors.v)
            torque = self.laws.step(state.q, state.v, reference, state.dt)
            # A driver checks the rate in each of its own cycles, however late this state is.
            if not self.drive.apply(torque, state.q, min(state.dt, state.period)):
                raise RobotMechanicsError("its torque is not finite")
        except (RobotMechanicsError, ArithmeticError, np.linalg.LinAlgError) as error:
            self._fault(Fault.LAW_FAILED, f"the law {law.name} failed: {error}")
            if law is self.laws.stiff:
                return None  # silence calls the guard
            self._activate(self.laws.stiff)
            return self._command(state, now)
        self._commanded_at = now
        return self.drive.command

    def _coast(self, last: State, now: float) -> Array:
        """Brake by the model alone, from where the arm probably is, and then bear its weight."""
        if not self.blind:
            silence = self.states.links.silence(now)
            reason = f"no valid state of {self._awaited()} for {silence:.3g} s"
            self._fault(Fault.STALE_STATE, reason)
            ahead = last.q + last.v * self.options.state_timeout
            self.follower.brake_from(np.clip(ahead, self._bounds.lower, self._bounds.upper), last.v)
            self.blind, self._commanded_at = True, now
        dt, self._commanded_at = max(now - self._commanded_at, 0.0), now
        self.follower.advance(dt)
        q, v, a = self.follower.rows[:3]
        torque = self.model.inverse_dynamics(q, v, a) + self.model.friction_torque(v)
        self.drive.apply(torque, q, min(dt, last.period))
        return self.drive.command
