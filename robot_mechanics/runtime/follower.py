"""Where the arm should be: holding, following a goal, or braking."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.errors import InputError
from robot_mechanics.model.measures import continuous_joints
from robot_mechanics.motion.trajectory import Trajectory, subdivide
from robot_mechanics.runtime.feasibility import limit_problem
from robot_mechanics.runtime.goals import (
    Code,
    GoalRefusedError,
    JointTolerance,
    Point,
    Tolerances,
    read_points,
    read_tolerances,
)
from robot_mechanics.runtime.options import Bounds
from robot_mechanics.runtime.references import (
    Blend,
    Brake,
    Course,
    Motion,
    Slowdown,
    between,
    blend_time,
    rows_at,
)

JOINING_SPEED_SHARE = 0.5  # of the velocity limit
RECOVERY_SPEED = 0.2  # rad/s or m/s
JOIN_CHECKS = 12


class Mode(str, Enum):
    WAITING = "waiting"
    HOLDING = "holding"
    FOLLOWING = "following"
    SERVOING = "servoing"
    BRAKING = "braking"
    RECOVERING = "recovering"
    STOPPED = "stopped"


@dataclass(eq=False)
class Goal:
    """A checked trajectory. It ends exactly once, and then has a ``code``."""

    trajectory: Trajectory  # from the first point on
    first_time: float
    first_point: Array  # the rows that the goal gave: q, then perhaps v and a
    tolerances: Tolerances
    checks_path: bool
    code: Code | None = None
    message: str = ""


class Follower:
    """Produces the reference ``rows`` (q and four derivatives) and judges the running goal."""

    def __init__(self, robot: Robot, bounds: Bounds) -> None:
        self.bounds = bounds
        self.mode = Mode.HOLDING
        self.rows = rows_at(np.zeros(robot.dof))
        self.goal: Goal | None = None
        self.ended: deque[Goal] = deque(maxlen=1000)  # for whoever reports them to take
        self.elapsed = 0.0
        self._robot = robot
        self._names = tuple(robot.joint_names)
        self._wrapping = continuous_joints(robot)
        self._motion: Motion | None = None
        self._duration = 0.0

    def prepare(
        self,
        names: Sequence[str],
        points: Sequence[Point],
        path_tolerance: Sequence[JointTolerance] = (),
        goal_tolerance: Sequence[JointTolerance] = (),
        goal_time_tolerance: float = 0.0,
    ) -> Goal:
        """Check a goal. This changes nothing, so it may run beside the control loop."""
        bounds = self.bounds
        times, knots = read_points(self._names, names, points)
        defaults = Tolerances(
            bounds.path_tolerance, bounds.goal_tolerance, bounds.goal_time_tolerance
        )
        tolerances = read_tolerances(
            self._names, defaults, path_tolerance, goal_tolerance, goal_time_tolerance
        )
        turns = np.round((self.rows[0] - knots[0, 0]) / (2 * np.pi))
        knots[0] += 2 * np.pi * turns * self._wrapping
        try:
            trajectory = Trajectory.from_points(times - times[0], *knots)
        except InputError as error:
            raise GoalRefusedError(str(error)) from None
        samples = subdivide(times, np.full(len(times) - 1, max(4.0, 200 / len(times))))
        if problem := self._limit_problem(samples, trajectory.sample(samples - times[0])):
            raise GoalRefusedError(problem)
        checks_path = bool(np.isfinite(tolerances.path).any())
        return Goal(trajectory, float(times[0]), knots[:, 0], tolerances, checks_path)

    def start(self, goal: Goal, delay: float = 0.0) -> None:
        """Replace whatever runs by ``goal``, whose time zero is ``delay`` seconds from now."""
        start = delay + goal.first_time
        if delay < 0.0 and start + goal.trajectory.duration < 0.0:
            raise GoalRefusedError(
                f"the trajectory ended {-start - goal.trajectory.duration:.3f} s ago; "
                "give a zero stamp to start it now",
                Code.OLD_HEADER_TIMESTAMP,
            )
        motion = self._join(goal, start)
        self.end_goal(Code.INVALID_GOAL, "pre-empted by a new goal")
        self.goal = goal
        self._run(motion, Mode.FOLLOWING)

    def advance(self, dt: float) -> None:
        """Move the reference on by ``dt`` seconds."""
        self.elapsed += dt
        if self._motion is None:
            return
        if self.elapsed < self._duration:
            self.rows = self._motion.sample(self.elapsed)
            return
        self.rows = rows_at(self._motion.sample(self._duration)[0])
        self._motion = None
        if self.goal is None:
            self.mode = Mode.HOLDING

    def preview(self, ahead: float) -> Array:
        """The rows that the reference will have in ``ahead`` seconds, as far as is known."""
        if self._motion is not None:
            return self._motion.sample(self.elapsed + float(ahead))
        return rows_at(self.rows[0] + ahead * self.rows[1], self.rows[1])

    def judge(self, q: Array, v: Array) -> None:
        """End the goal if the measured state has arrived, or is out of tolerance."""
        goal = self.goal
        if goal is None:
            return
        tolerances = goal.tolerances
        if self._motion is not None:
            if goal.checks_path and (miss := self._miss(q, v, tolerances.path)):
                self.end_goal(Code.PATH_TOLERANCE_VIOLATED, f"path tolerance violated: {miss}")
                self.slow_down()
        elif not (miss := self._miss(q, v, tolerances.goal)):
            self.end_goal(Code.SUCCESSFUL, "goal reached")
            self.mode = Mode.HOLDING
        elif self.elapsed - self._duration > tolerances.goal_time:
            message = f"goal tolerance violated {tolerances.goal_time:g} s after the end: {miss}"
            self.end_goal(Code.GOAL_TOLERANCE_VIOLATED, message)
            self.mode = Mode.HOLDING

    def end_goal(self, code: Code, message: str) -> None:
        """The one place where a goal ends. The caller says how the arm goes on."""
        if self.goal is not None:
            self.goal.code, self.goal.message = code, message
            self.ended.append(self.goal)
            self.goal = None

    def slow_down(self) -> None:
        """Bring the reference to rest, along its path if it has one."""
        if self.mode is Mode.SERVOING:
            self.brake_from(self.rows[0], self.rows[1])
        elif self._motion is None:
            self.mode = Mode.HOLDING
        elif self.mode is not Mode.BRAKING:
            self._run(Slowdown(self._motion, self.elapsed, self.bounds.deceleration), Mode.BRAKING)

    def brake_from(self, q: Array, v: Array) -> None:
        """Put the reference at a state, and bring it to rest from there."""
        room = self.bounds.room(q, v) - self.bounds.margin / 2
        self._run(Brake(q, v, self.bounds.deceleration, room), Mode.BRAKING)
        self.rows = rows_at(q, v)

    def rejoin_from(self, q: Array, v: Array) -> None:
        """Put the reference at a state, and go on from there with the goal, if there is one."""
        if self.goal is None:
            self.brake_from(q, v)
            return
        self.rows = rows_at(q, v)
        rest = self._motion or Course(self.goal.trajectory, -self.goal.trajectory.duration)
        self._run(Blend(rest, self.rows, *self._joining_limits(), self.elapsed), Mode.FOLLOWING)

    def recover_to(self, q: Array) -> None:
        """Move slowly to ``q``."""
        target = rows_at(q)[:3]
        speed = np.minimum(RECOVERY_SPEED, self._joining_limits()[0])
        duration = blend_time(self.rows[:3] - target, speed, self.bounds.deceleration)
        self._run(Course(between(self.rows[:3], target, duration)), Mode.RECOVERING)

    def trail(self, q: Array, margin: float) -> None:
        """Keep the reference with an arm that is moved by hand, but ``margin`` from the limits.

        A reference that is nearer already stays there until the arm has come away.
        """
        if self.mode is Mode.HOLDING:
            clear = (q > self.bounds.lower + margin) & (q < self.bounds.upper - margin)
            self.rows = rows_at(np.where(clear, q, self.rows[0]))

    def stream(self, rows: Array) -> None:
        """Take the reference from a servo."""
        self._motion, self.mode, self.rows = None, Mode.SERVOING, rows

    def _run(self, motion: Motion, mode: Mode) -> None:
        self._motion, self._duration, self.mode, self.elapsed = motion, motion.duration, mode, 0.0

    def _joining_limits(self) -> tuple[Array, Array]:
        return JOINING_SPEED_SHARE * self.bounds.velocity, self.bounds.deceleration

    def _join(self, goal: Goal, start: float) -> Motion:
        """The goal's motion from the present reference, with no step up to the acceleration."""
        rows, limits, first = self.rows, self._joining_limits(), goal.first_point
        lead_in = between(rows[: len(first)], first, start) if start > 1e-6 else None
        course = Course(goal.trajectory, start if lead_in else min(start, 0.0), lead_in)
        if lead_in and (problem := self._join_problem(course, start)):
            raise GoalRefusedError(f"on the way to the first point, {problem}")
        blend = Blend(course, rows, *limits)
        if not self._join_problem(blend, blend.blend_time):
            return blend
        # The two motions add up to too much: finish the transition before the trajectory begins.
        entry = course.sample(0.0)[:3]
        duration = blend_time(rows[:3] - entry, *limits)
        detour = Course(between(rows[:3], entry, duration))
        if lead_in or start < 0.0 or self._join_problem(detour, duration):
            raise GoalRefusedError(
                "the arm cannot join this trajectory from its present motion within its limits"
            )
        return Course(goal.trajectory, duration, detour.trajectory)

    def _join_problem(self, motion: Motion, until: float) -> str:
        times = (np.arange(JOIN_CHECKS) + 0.5) * until / JOIN_CHECKS
        return self._limit_problem(times, np.array([motion.sample(t) for t in times.tolist()]))

    def _limit_problem(self, times: Array, rows: Array) -> str:
        return limit_problem(self._robot, self.bounds, self.rows[0], times, rows)

    def _miss(self, q: Array, v: Array, tolerance: Array) -> str:
        error = np.abs(self.rows[:2] - (q, v))
        if (error <= tolerance).all():
            return ""
        row, joint = np.unravel_index(np.argmax(error / tolerance), error.shape)
        return (
            f"the {('position', 'velocity')[row]} error of {self._names[joint]} is "
            f"{error[row, joint]:.3g}, over {tolerance[row, joint]:g}"
        )
