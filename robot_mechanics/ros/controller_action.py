"""FollowJointTrajectory and the joint_trajectory topic, in front of the controller."""

import threading
import time
from dataclasses import dataclass

from builtin_interfaces.msg import Time
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectory

from robot_mechanics.ros import qos
from robot_mechanics.ros.conversions import doubles, duration_message, seconds
from robot_mechanics.runtime.controller import Controller
from robot_mechanics.runtime.follower import Goal
from robot_mechanics.runtime.goals import Code, GoalRefusedError, JointTolerance, Point

# Every status message lists every goal that is kept, so rclpy's 15 minutes would slow the loop.
RESULT_LIFETIME = 10  # s
FIRST_STATE_WAIT = 4.0  # s; Fast DDS repeats a missed announcement after 3


@dataclass
class _Running:
    handle: ServerGoalHandle
    outcome: Future  # of (code, message)


class TrajectoryServer:
    """Starts goals, and reports each one's end once.

    A goal that cannot start is accepted and then aborted, because a rejection carries no reason.
    Everything but :meth:`publish_feedback` runs in the executor's thread.
    """

    def __init__(self, node: Node, controller: Controller, lock: threading.Lock) -> None:
        self._node, self._controller, self._lock = node, controller, lock
        self._running: dict[Goal | None, _Running] = {}
        self._patient_until: float | None = None
        self._feedback = FollowJointTrajectory.Feedback(joint_names=list(controller.joint_names))
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            "~/follow_joint_trajectory",
            execute_callback=lambda handle: None,  # each goal brings its own
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=RESULT_LIFETIME,
        )
        node.create_subscription(JointTrajectory, "~/joint_trajectory", self._follow, qos.RELIABLE)

    def report_ended(self) -> None:
        ended = self._controller.follower.ended
        while ended:
            goal = ended.popleft()
            if running := self._running.pop(goal, None):
                running.outcome.set_result((goal.code, goal.message))

    def publish_feedback(self, stamp: Time) -> None:
        follower, state = self._controller.follower, self._controller.state
        running, rows = self._running.get(follower.goal), follower.rows
        if running is None or state is None:
            return
        feedback = self._feedback
        feedback.header.stamp = stamp
        elapsed = duration_message(follower.elapsed)
        for point, q, v in (
            (feedback.desired, rows[0], rows[1]),
            (feedback.actual, state.q, state.v),
            (feedback.error, rows[0] - state.q, rows[1] - state.v),
        ):
            point.positions, point.velocities = doubles(q), doubles(v)
            point.time_from_start = elapsed
        feedback.desired.accelerations = doubles(rows[2])
        running.handle.publish_feedback(feedback)

    def destroy(self) -> None:
        self._server.destroy()

    def _start(self, request: FollowJointTrajectory.Goal) -> Goal:
        if request.multi_dof_trajectory.points:
            raise GoalRefusedError("multi_dof_trajectory is not supported; leave it empty")
        trajectory = request.trajectory
        goal = self._controller.follower.prepare(
            trajectory.joint_names,
            [
                Point(seconds(p.time_from_start), p.positions, p.velocities, p.accelerations)
                for p in trajectory.points
            ],
            [JointTolerance(t.name, t.position, t.velocity) for t in request.path_tolerance],
            [JointTolerance(t.name, t.position, t.velocity) for t in request.goal_tolerance],
            seconds(request.goal_time_tolerance),
        )
        stamp = seconds(trajectory.header.stamp)
        delay = stamp - self._node.get_clock().now().nanoseconds / 1e9 if stamp else 0.0
        with self._lock:
            self._controller.follow(goal, delay)
        return goal

    def _await_first_state(self) -> None:
        """A client may find the controller before the arm does. Early goals share one wait."""
        self._patient_until = self._patient_until or time.monotonic() + FIRST_STATE_WAIT
        while self._controller.state is None and time.monotonic() < self._patient_until:
            time.sleep(0.005)

    def _accept(self, handle: ServerGoalHandle) -> None:
        self._await_first_state()
        outcome = Future(executor=self._node.executor)
        try:
            self._running[self._start(handle.request)] = _Running(handle, outcome)
        except GoalRefusedError as refusal:
            self._node.get_logger().warning(f"goal refused: {refusal}")
            outcome.set_result((refusal.code, str(refusal)))

        async def finish(handle: ServerGoalHandle) -> FollowJointTrajectory.Result:
            code, message = await outcome
            if handle.is_cancel_requested:
                handle.canceled()
            elif code == Code.SUCCESSFUL:
                handle.succeed()
            else:
                handle.abort()
            return FollowJointTrajectory.Result(error_code=int(code), error_string=message)

        handle.execute(finish)
        self.report_ended()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        with self._lock:
            running = self._running.get(self._controller.follower.goal)
            if running is None or running.handle is not handle:
                return CancelResponse.REJECT  # it has ended already
            self._controller.cancel()
        self.report_ended()
        return CancelResponse.ACCEPT

    def _follow(self, trajectory: JointTrajectory) -> None:
        try:
            self._start(FollowJointTrajectory.Goal(trajectory=trajectory))
        except GoalRefusedError as refusal:
            self._node.get_logger().warning(f"trajectory refused: {refusal}")
        self.report_ended()
