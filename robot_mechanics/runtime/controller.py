"""Hosts the compiled cycle: runs what is Python between its halves, and hands it what is slow."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.control import LAWS, ControlLaw
from robot_mechanics.control.gains import Tunable
from robot_mechanics.errors import InputError
from robot_mechanics.runtime import faults
from robot_mechanics.runtime.clearance import Clearance
from robot_mechanics.runtime.cycle import Cycle
from robot_mechanics.runtime.feed import Feed
from robot_mechanics.runtime.follower import Follower, TrajectoryGoal
from robot_mechanics.runtime.goals import Code, GoalRefusedError
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels import entry as kernel
from robot_mechanics.runtime.kernels.cycle import COMMAND, LAW_DUE, NEWS
from robot_mechanics.runtime.kernels.record import BRAKING, CHUNK, RUNNING, STOPPED, STREAM, WAITING
from robot_mechanics.runtime.laws import Laws
from robot_mechanics.runtime.observers import Observers
from robot_mechanics.runtime.options import (
    FIXED,
    OPTION_NAMES,
    ControllerLimits,
    Options,
    commanded_model,
)
from robot_mechanics.runtime.payload import Payload
from robot_mechanics.runtime.states import motor_names
from robot_mechanics.runtime.streams import Streams

_MODES = ("holding", "following", "servoing", "braking", "recovering")
_NOTE_LIFETIME = 2.0  # s


class Controller:
    """Call :meth:`step` with states, or :meth:`update` once ``states`` has their messages.

    Whoever changes it holds ``lock``. :meth:`change` takes it by itself, after its slow part, and
    the follower's ``prepare`` methods need none.
    """

    _cycle_type = Cycle

    def __init__(self, robot: Robot, options: Options) -> None:
        self.joint_names = tuple(robot.joint_names)
        self.options = options
        self.lock = threading.RLock()
        self.model = commanded_model(robot, options)
        self.cycle = self._cycle_type(robot, self.model)
        self.states = Feed(self.joint_names)
        self.clearance = Clearance(self.model, self.cycle)
        self.follower = Follower(
            self.model, self.cycle, ControllerLimits(robot, options), self.clearance
        )
        self.laws = Laws(self.model, self.cycle, options.output)
        self.streams = Streams(self.model, self.cycle, self.laws, self.clearance)
        self.observers = Observers(self.model, self.cycle)
        self.payload = Payload(self.model, self.cycle)
        self.stops = 0  # how often it has stopped, or was told to before it had started
        self._reason = self._unheard = ""
        self._time = 0.0
        self._notes: dict[str, tuple[str, float]] = {}
        self.change({})

    @property
    def started(self) -> bool:
        return bool(self.cycle.w["phase"] != WAITING)

    @property
    def mode(self) -> str:
        w = self.cycle.w
        return {WAITING: "waiting", STOPPED: "stopped"}.get(w["phase"]) or _MODES[w["mode"]]

    @property
    def fault(self) -> str:
        return faults.fault_name(self.cycle)

    @property
    def reason(self) -> str:
        """Why the controller is waiting or stopped."""
        if self._reason or self.started:
            return self._reason
        if self.cycle.w["sampled"] and self.cycle.w["taken_over"]:
            return "the guard keeps the arm while the positions are all zero, or leap"
        return f"no state yet of {self._awaited()}"

    @property
    def warnings(self) -> list[str]:
        since = self.cycle.w["called_at"] - _NOTE_LIFETIME
        notes = [text for text, time in list(self._notes.values()) if time >= since]
        raised = [
            f"{name} is raised, so that a stop ends soon" for name in self.follower.bounds.raised
        ]
        notes += [self._unheard] if self._unheard else []
        return faults.worries(self.cycle, self.joint_names) + self.streams.warnings + notes + raised

    def note(self, subject: str, text: str) -> None:
        """Show in the warnings, for a while, what became of an input. It replaces the last."""
        self._notes[subject] = f"{subject} {text}", self.cycle.w["called_at"]

    @property
    def braking(self) -> bool:
        return bool(self.cycle.w["mode"] == BRAKING)

    @property
    def brakes_without_states(self) -> bool:
        return self.options.state_timeout > 0.0

    def step(self, t: float, q: Any = None, v: Any = None) -> bool:
        """One cycle. True if ``cycle.command`` is to be sent."""
        if q is not None:
            if self.streams.active or self.payload.changing:
                self._advance(t - self._time if 0.0 < t - self._time < math.inf else 0.0)
            self._time = t
        if self.observers.payload is not None:
            self.observers.note_torque()
        status = self.cycle.step(t, q, v)
        if status == COMMAND:
            return True
        if status & LAW_DUE:
            self.laws.step()
            status = self.cycle.do(kernel.FINISH)
            self.laws.note_applied()
        if status & NEWS:
            self._take_news()
        return bool(status & COMMAND)

    def update(self, now: float) -> Array | None:
        """The command for the messages that have come, if one is due. ``now`` is in seconds.

        Call this every few milliseconds even when none comes.
        """
        states, elastic = self.states, self.laws.chosen.needs_motor_state
        due = self.step(*states.take(self.cycle, now, with_motors=elastic))
        if states.problem and not self.started:
            self._reason = states.problem
        repeated = states.state is not None and states.state.repeated and self.started
        return self.cycle.command if due or repeated else None

    def follow(self, goal: TrajectoryGoal, delay: float = 0.0) -> None:
        """Start a goal from ``follower.prepare``, or raise GoalRefusedError."""
        if obstacle := self.obstacle_to_moving():
            raise GoalRefusedError(obstacle)
        self.follower.start(goal, delay)
        self.streams.active = True

    def amend(self, goal: TrajectoryGoal) -> None:
        """Change the rest of the running goal, or raise GoalRefusedError."""
        self.follower.amend(goal)

    def stream(self, receiver: Callable[..., str | None], *values: Any) -> None:
        """Give values to one of the methods of ``streams``, or raise InputError."""
        with self.lock:
            if obstacle := self.obstacle_to_moving():
                raise InputError(obstacle)
            if remark := receiver(*values):
                self.note("the stream", remark)

    def bar_streams(self, why: str) -> None:
        """Brake any stream, and refuse others until ``clearance`` has a new scene."""
        self.clearance.bar = why
        if self.cycle.w["source"] in (STREAM, CHUNK) and self.cycle.w["phase"] == RUNNING:
            self.follower.end_goal(Code.INVALID_GOAL, why)
            self.cycle.do(kernel.SLOW_DOWN)

    def note_unheard(self, why: str) -> None:
        """Say why commands do not reach the arm, or "" once they do. It stops an arm that moves."""
        if why and self.mode not in ("waiting", "holding", "recovering"):
            self.stop(why)
        self._unheard = why

    def obstacle_to_moving(self) -> str:
        """Why goals and streams cannot be taken now, or nothing."""
        if not self.started:
            return f"the controller has not started: {self.reason}"
        if self.fault:
            return f"the controller is stopped until ~/reset is called: {self.reason}"
        if not self.laws.chosen.follows_reference:
            return f"the law {self.laws.chosen.name} follows no motion"
        return self._unheard

    def cancel(self) -> None:
        if self.cycle.w["phase"] == RUNNING:
            self.follower.end_goal(Code.SUCCESSFUL, "cancelled")
            self.cycle.do(kernel.SLOW_DOWN)

    def stop(self, reason: str = "") -> None:
        """Brake along the path, and hold until :meth:`reset`."""
        if self.started:
            self.cycle.do(kernel.STOP)
            self._take_news(reason)
        else:  # A goal may be waiting for the first state.
            self.stops += 1

    def take_over_from(self, command: Any) -> None:
        """Go on from the torque that someone else has sent. Once started, that is a fault."""
        if self.cycle.take_foreign_command(command):
            self.cycle.w["taken_over"] = True

    def reset(self) -> None:
        """Leave the stopped state, or raise InputError with what prevents that."""
        if not self.started:
            raise InputError(f"the controller has not started: {self.reason}")
        if not self.fault:
            return
        if refusal := self.cycle.do(kernel.RESET):
            raise InputError(self._why_not_reset(refusal))
        self.laws.restart()
        self._take_news()

    def change(self, settings: Mapping[str, Any]) -> None:
        """Change options, the ``law`` and gains (``<law>.<gain>``): all of them, or none."""
        gains = self._read_gains(settings)
        for name in FIXED:
            if settings.get(name, getattr(self.options, name)) != getattr(self.options, name):
                raise InputError(f"{name} cannot change")
        options = replace(self.options, **{x: settings[x] for x in OPTION_NAMES & settings.keys()})
        bounds, payload = ControllerLimits(self.model, options), self.observers.prepare(options)
        if options.workspace is not None:
            self.clearance.load_kernel()
        law = settings.get("law", self.laws.chosen)
        law = self._own(law) if isinstance(law, ControlLaw) else self.laws.get(law)
        tuned = {name: law if name == law.name else self._tunable(name) for name in gains}
        for name, values in gains.items():
            try:
                tuned[name].check_gains(**values)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        with self.lock:
            self._choose(law)  # first, as it alone can still refuse
            for name, values in gains.items():
                tuned[name].set_gains(**values)
            self.options, self.follower.bounds = options, bounds
            self.cycle.configure(options, bounds)
            self.observers.configure(options, payload)
            self.laws.load(bounds.torque)
            self.streams.configure(options)
            if self.started and self.laws.active.name in gains:
                self.cycle.w["takes_torque_over"] = True

    def would_compile(self, settings: Mapping[str, Any]) -> bool:
        """Whether :meth:`change` would use a law or an estimator for the first time."""
        named = {settings.get("law"), *(name.partition(".")[0] for name in settings)}
        estimates = settings.get("estimate_payload") or settings.get("update_payload")
        new_law = any(name in named and name not in self.laws for name in LAWS)
        return new_law or bool(estimates and self.observers.payload is None)

    def _advance(self, dt: float) -> None:
        if self.streams.active:
            self.streams.advance(dt)
        if self.payload.changing:
            self.payload.advance(dt)

    def _read_gains(self, settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        gains: dict[str, dict[str, Any]] = {}
        for name, value in settings.items():
            owner, _, gain = name.partition(".")
            if gain:
                gains.setdefault(owner, {})[gain] = value
            elif name != "law" and name not in OPTION_NAMES:
                known = ", ".join(["law", "<law>.<gain>", *sorted(OPTION_NAMES)])
                raise InputError(f"unknown setting {name!r}; choose from: {known}")
        return gains

    def _tunable(self, name: str) -> Tunable:
        return self.streams.servo if name == self.streams.servo.name else self.laws.get(name)

    def _own(self, law: ControlLaw) -> ControlLaw:
        if tuple(law.robot.joint_names) != self.joint_names:
            raise InputError(f"the law {law.name} was made for a robot with other joints")
        if law is not self.laws.chosen:
            self.laws.require_effort(law.name)
        adds_friction = self.options.robot_adds_friction and law.robot is not self.model
        if adds_friction and law._friction_table[:, :4].any() and law.name in LAWS:
            law.set_gains(friction_compensation=0.0)
        return law

    def _choose(self, law: ControlLaw) -> None:
        """While stopped, the change waits for the reset."""
        cycle, old = self.cycle, self.laws.chosen
        if law is old:
            return
        if law.needs_motor_state and self.started and not cycle.w["motors_good"]:
            raise InputError(
                f"the law {law.name} needs motor-side encoders, but joint_states has no "
                f"{', '.join(self.states.motors.awaited() or motor_names(self.joint_names))}"
            )
        self.laws.chosen = law
        self.laws.restart()
        if cycle.w["phase"] != RUNNING:
            return
        if not law.follows_reference:
            self.follower.end_goal(Code.INVALID_GOAL, f"the law was changed to {law.name}")
        if old.compliant or not law.follows_reference:
            # The arm is not where the reference is, and a stiff law would snatch it back.
            cycle.do(kernel.REJOIN)
        cycle.w["takes_torque_over"] = True

    def _take_news(self, reason: str = "") -> None:
        w = self.cycle.w
        w["news"] = False
        if w["phase"] != STOPPED:
            self._reason = ""
        elif not self._reason or w["steps"] == 0:
            self.stops += 1
            known = {causes.NOT_FINITE: self.states.problem, causes.LAW_FAILED: self.laws.failure}
            self._reason = reason or known.get(w["cause"], "")
            self._reason = self._reason or faults.fault_sentence(
                self.cycle, self.joint_names, self._awaited()
            )
        self.laws.failure = ""
        self.follower.take_outcome(self._reason)

    def _why_not_reset(self, refusal: int) -> str:
        joint = self.cycle.w["doubt_joint"]
        outside = causes.OUTSIDE_LIMITS, joint, self.cycle.q[joint]
        return {
            kernel.STILL_BLIND: f"there is still no valid state of {self._awaited()}",
            kernel.STILL_BRAKING: "the arm is still braking",
            kernel.STILL_OUTSIDE: faults.sentence(self.cycle, self.joint_names, *outside),
            kernel.STILL_SLOW: "the loop is still too slow to be stable",
            kernel.STILL_NO_MOTORS: "there is still no valid state of the motor-side encoders",
        }[refusal]

    def _awaited(self) -> str:
        motors = self.states.motors.awaited() if self.laws.active.needs_motor_state else []
        return ", ".join(self.states.links.awaited() + motors)
