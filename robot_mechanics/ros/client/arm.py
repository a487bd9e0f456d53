"""A blocking Python client for a running arm."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, Wrench, WrenchStamped
from numpy.typing import ArrayLike
from robot_mechanics_interfaces.action import MoveToPose, RunSequence, SolveIK
from robot_mechanics_interfaces.msg import ControllerState
from robot_mechanics_interfaces.srv import SetObstacles
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from robot_mechanics import _checks
from robot_mechanics._checks import Array, listed, vector
from robot_mechanics.collision.shapes import Shape
from robot_mechanics.errors import InputError
from robot_mechanics.motion import Trajectory
from robot_mechanics.ros.client.actions import ActionConnection
from robot_mechanics.ros.client.requests import chunk_message, goal_message, joint_list
from robot_mechanics.ros.conversions import (
    group_topic,
    pose_matrix,
    stamped_pose,
    trajectory_message,
    vector_message,
)
from robot_mechanics.ros.obstacles import obstacle_message
from robot_mechanics.ros.payloads import payload_names
from robot_mechanics.ros.steps import step_message
from robot_mechanics.runtime.steps import Step, ToJoints, share


class Joints(NamedTuple):
    """Positions and velocities (n,) of ``names``; NaN where the driver gives none."""

    names: list[str]
    q: Array
    v: Array


_STOP, _CANCEL = "controller/stop", "{}/_action/cancel_goal"


class ArmClient(ActionConnection):
    """Commands the arm whose nodes run in ``namespace``, from any thread.

    It makes and spins a node of its own, so it needs no ``rclpy.init()``. Or give it a ``node``
    that another thread spins. A server that is silent for ``timeout`` seconds is an error.

    Values are in rad or m. Where ``names`` is left out, it is :attr:`joint_names`.
    """

    _cancels = _stops = 0

    @cached_property
    def joint_names(self) -> list[str]:
        """The controller's joints, in its order."""
        return list(self.state().joint_names)

    def state(self) -> ControllerState:
        """The controller's next report: mode, fault, warnings, reference and command."""
        return self._next(ControllerState, "controller/state")[-1]

    def joint_state(
        self, names: Sequence[str] | None = None, *, topic: str = "joint_states"
    ) -> Joints:
        """The driver's next measurement. The joints may come from several publishers."""
        names, deadline = self._names(names), time.monotonic() + self._timeout
        rows: dict[str, tuple[float, float]] = {}
        while missing := [name for name in names if name not in rows]:
            if time.monotonic() > deadline:
                raise InputError(f"{topic} has no {listed(missing)}; it has {listed(rows)}")
            for message in self._next(JointState, topic):
                speeds = message.velocity or [np.nan] * len(message.name)
                rows.update(zip(message.name, zip(message.position, speeds)))
        return Joints(names, *np.array([rows[name] for name in names]).T)

    def tool_pose(self) -> Array:
        """The next measured pose from the ``kinematics`` node, as a 4x4 array."""
        poses: list[PoseStamped] = []
        topic = self.listen(PoseStamped, "kinematics/pose", poses.append)
        try:
            self._wait(lambda: poses, "kinematics/pose")
        finally:
            self._in_executor(lambda: self.node.destroy_subscription(topic))
        return pose_matrix(poses[-1].pose)

    def move_to_pose(
        self,
        pose: ArrayLike,
        *,
        frame: str = "",
        feedback: Callable[[MoveToPose.Feedback], None] | None = None,
        **fields: Any,
    ) -> MoveToPose.Result:
        """Move the tool to a 4x4 ``pose`` in ``frame`` (default: the base), and wait for the end.

        ``fields`` are further fields of the goal; ``posture`` may be a dict of joint positions.
        Ctrl-C or an error, also one in ``feedback``, cancels the goal before it is raised.
        """
        goal = goal_message(MoveToPose.Goal, pose, frame, fields)
        return self._move(MoveToPose, "move_to_pose", goal, feedback)

    def move_to_joints(
        self, joints: str | Mapping[str, float] | ArrayLike, **options: Any
    ) -> RunSequence.Result:
        """Go to joint positions or a named posture, around obstacles. Options: :meth:`run`'s."""
        return self.run([ToJoints(joints)], **options)

    def run(
        self,
        steps: Iterable[Step],
        *,
        frame: str = "",
        group: str = "",
        speed_scale: float | None = None,
        plan_only: bool = False,
        feedback: Callable[[RunSequence.Feedback], None] | None = None,
    ) -> RunSequence.Result:
        """Plan and check all ``steps``, whose poses are in ``frame``, and then carry them out.

        ``group`` is one of several tips, whose arm alone moves. It waits, and cancels, as
        :meth:`move_to_pose` does.
        """
        goal = RunSequence.Goal(group=str(group), plan_only=bool(plan_only))
        goal.speed_scale = 0.0 if speed_scale is None else share(speed_scale)
        several = steps if isinstance(steps, Iterable) else [steps]
        goal.steps = [step_message(step, str(frame)) for step in several]
        return self._move(RunSequence, "run_sequence", goal, feedback)

    def solve_ik(self, pose: ArrayLike, *, frame: str = "", **fields: Any) -> SolveIK.Result:
        """Solve without moving. As :meth:`move_to_pose`, and ``seed`` may be a dict too."""
        goal = goal_message(SolveIK.Goal, pose, frame, fields)
        return self._pursue(SolveIK, "solve_ik", goal).result

    def cancel(self) -> None:
        """Cancel whatever moves and sequences are under way, whoever asked for them."""
        self._cancels += 1
        for action in ("move_to_pose", "run_sequence"):
            self._insist(CancelGoal, _CANCEL.format(action))

    def follow(
        self,
        trajectory: Trajectory,
        names: Sequence[str] | None = None,
        *,
        action: str = "controller/follow_joint_trajectory",
    ) -> FollowJointTrajectory.Result:
        """Follow a trajectory as it is, and wait for the end. ``error_code`` 0 is success."""
        names = self._names(names)
        if not isinstance(trajectory, Trajectory) or trajectory.dof != len(names):
            raise InputError(f"trajectory must be a Trajectory of {len(names)} joints")
        goal = FollowJointTrajectory.Goal(trajectory=trajectory_message(names, trajectory))
        return self._pursue(FollowJointTrajectory, action, goal).result

    def target_joints(
        self,
        q: ArrayLike | None = None,
        v: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
    ) -> None:
        """Stream positions, velocities or both (n,). The arm brakes when the calls cease."""
        if q is None and v is None:
            raise InputError("a joint target needs positions, velocities or both")
        message = JointState(name=self._names(names))
        for field, values in (("position", q), ("velocity", v)):
            if values is not None:
                setattr(message, field, vector(values, len(message.name), field).tolist())
        self._publish("controller/target_joints", message)

    def target_chunk(
        self, q: ArrayLike, period: float, *, names: Sequence[str] | None = None
    ) -> None:
        """Stream positions (k, n), due ``period`` seconds apart from now, in place of the last."""
        self._publish("controller/joint_trajectory", chunk_message(self._names(names), q, period))

    def target_pose(self, pose: ArrayLike, *, frame: str = "", group: str = "") -> None:
        """Stream a pose (4x4) for the tool, in the base or in the link ``frame``.

        ``group`` is one of several tips. Each one's arm has streams of its own.
        """
        self._stream(group, "target_pose", stamped_pose(_checks.pose(pose, "pose"), str(frame)))

    def target_twist(self, twist: ArrayLike, *, frame: str = "", group: str = "") -> None:
        """Stream the tool's twist (6,), m/s then rad/s, in the axes of the base or of ``frame``."""
        linear, angular = map(vector_message, vector(twist, 6, "twist").reshape(2, 3))
        body, header = Twist(linear=linear, angular=angular), Header(frame_id=str(frame))
        self._stream(group, "target_twist", TwistStamped(header=header, twist=body))

    def target_wrench(self, wrench: ArrayLike, *, frame: str = "", group: str = "") -> None:
        """Stream the wrench (6,) for the tool to apply, under a law that takes one.

        It is in N, then N m, in the axes of the base or of ``frame``.
        """
        force, torque = map(vector_message, vector(wrench, 6, "wrench").reshape(2, 3))
        body, header = Wrench(force=force, torque=torque), Header(frame_id=str(frame))
        self._stream(group, "target_wrench", WrenchStamped(header=header, wrench=body))

    def add_obstacle(
        self,
        name: str,
        shape: Shape,
        pose: ArrayLike,
        *,
        frame: str = "",
        touching: Iterable[str] = (),
        mass: float = 0.0,
    ) -> None:
        """Put a shape at ``pose`` (4x4), in place of any of that name. Those links may touch it.

        The pose is in the base, or in ``frame``. With a ``mass`` (kg) it is a loose object, which
        weighs that much when it is carried.
        """
        links = [touching] if isinstance(touching, str) else map(str, touching)
        pose, mass = _checks.pose(pose, "pose"), _checks.positive(mass, "mass", allow_zero=True)
        self._set_obstacles(add=[obstacle_message(str(name), shape, pose, str(frame), links, mass)])

    def remove_obstacle(self, name: str) -> None:
        """An obstacle, or an object that is carried."""
        self._set_obstacles(remove=[str(name)])

    def clear_obstacles(self) -> None:
        self._set_obstacles(clear=True)

    def obstacle_names(self) -> list[str]:
        return list(self._set_obstacles().names)

    def attached_names(self) -> list[str]:
        """The objects that the robot carries."""
        return list(self._set_obstacles().attached)

    def set_payload(self, mass: float, com: ArrayLike = (0, 0, 0), *, group: str = "") -> None:
        """Tell planning and control of a mass (kg) at ``com`` in the tool, beside any objects.

        ``com`` is (3,) in m. ``group`` is one of several tips. Each has a payload of its own.
        """
        mass, com = _checks.positive(mass, "mass", allow_zero=True), vector(com, 3, "com")
        for node in ("controller", "ik_server"):
            self.set_parameters(node, dict(zip(payload_names(str(group)), (mass, com))))

    def stop(self) -> None:
        """Have the controller brake, and refuse all motion until :meth:`reset`."""
        self._stops += 1
        _require_success(self._insist(Trigger, _STOP))

    def reset(self) -> None:
        """Leave the stopped state, or raise a RobotMechanicsError with what prevents that."""
        before = self._stops
        self._await_copies(_STOP)
        if self._stops != before:
            raise InputError("another stop came meanwhile")
        # Sent only once, since a copy could undo a stop that came between.
        _require_success(self.call(Trigger, "controller/reset"))

    def _move(self, kind: type, name: str, goal: Any, feedback: Any) -> Any:
        """A :meth:`cancel` also ends a goal that is still waiting for its server."""
        before = self._cancels
        self._await_copies(_CANCEL.format(name))
        return self._pursue(kind, name, goal, feedback, lambda: self._cancels == before).result

    def _names(self, names: Sequence[str] | None) -> list[str]:
        return self.joint_names if names is None else joint_list(names)

    def _stream(self, group: str, topic: str, message: Any) -> None:
        self._publish(f"controller/{group_topic(str(group), topic)}", message)

    def _set_obstacles(self, **fields: Any) -> Any:
        response = self._insist(SetObstacles, "set_obstacles")
        if fields:
            response = self.call(SetObstacles, "set_obstacles", SetObstacles.Request(**fields))
        _require_success(response)
        return response


def _require_success(response: Any) -> None:
    if not response.success:
        raise InputError(response.message)
