"""The ``ik_server`` node: the actions ``solve_ik``, ``move_to_pose`` and ``run_sequence``."""

from __future__ import annotations

import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from robot_mechanics_interfaces.action import SolveIK

from robot_mechanics import Robot
from robot_mechanics._checks import listed, per_joint, vector
from robot_mechanics._latch import Latch
from robot_mechanics.collision import CollisionScene
from robot_mechanics.collision.srdf import group_states
from robot_mechanics.errors import InputError, RobotMechanicsError
from robot_mechanics.ik.by_name import TASKS
from robot_mechanics.model.outside import outside_joints
from robot_mechanics.ros import qos
from robot_mechanics.ros.conversions import joint_state_message, named_positions
from robot_mechanics.ros.frames import Frames
from robot_mechanics.ros.ik_server.drives import GripperCommandDrive, TrajectoryDrive
from robot_mechanics.ros.ik_server.goals import LONGEST_TIMEOUT, GoalReader
from robot_mechanics.ros.ik_server.moves import RESULT_LIFETIME, MoveServer
from robot_mechanics.ros.ik_server.obstacles import ObstacleService
from robot_mechanics.ros.measured import MeasuredArm
from robot_mechanics.ros.node import LIVE_PAYLOAD, NodeExecutor, RobotNode, run_node
from robot_mechanics.ros.parameters import Parameter
from robot_mechanics.ros.payloads import PayloadParameters
from robot_mechanics.ros.waiting import NodeWaiter
from robot_mechanics.runtime.cell.layout import CellLayout
from robot_mechanics.runtime.cell.station import Station
from robot_mechanics.runtime.planning import TIMINGS, MovePlanner

_SOLVING = (
    Parameter("position_tolerance", 1e-5, "Of a solution (m).", 1e-9, 1.0, live=True),
    Parameter("rotation_tolerance", 1e-5, "Of a solution (rad).", 1e-9, 3.0, live=True),
    Parameter("timeout", 2.0, "Time budget of the solver (s).", 1e-4, LONGEST_TIMEOUT, live=True),
    Parameter("posture", (), "Preferred joint positions. Empty: stay near the seed.", live=True),
    Parameter("tasks", (), "Secondary tasks, by priority.", choices=TASKS, item=str, live=True),
    Parameter("obstacle_distance", 0.1, "Clearance of the obstacles task (m).", 1e-4, live=True),
    Parameter("max_step", 0.1, "Most travel of a joint with track (rad or m).", 1e-6, live=True),
    Parameter("limit_margin", 0.03, "Kept from the joint limits (rad or m).", 0.0, 1.0),
)
_COLLISIONS = (
    Parameter("check_collisions", True, "Whether solutions and paths must be free of collisions."),
    Parameter("collision_margin", 0.0, "Shapes nearer than this collide (m).", 0.0, 1.0),
    Parameter("srdf", "", "SRDF file that lists link pairs to ignore, and postures."),
    Parameter("obstacles", "", "YAML file of obstacles to start with."),
)
_MOVING = (
    Parameter("trajectory_action", "controller/follow_joint_trajectory", "Whom moves are sent to."),
    Parameter("timing", "time_optimal", "How paths are timed.", choices=tuple(TIMINGS)),
    Parameter("detour", False, "Whether every blocked move goes around.", live=True),
    Parameter("detour_clearance", 0.01, "Kept on a detour, where there is room (m).", 0.0, 1.0),
    Parameter("speed_scale", 1.0, "Share of full speed.", 1e-3, 1.0, live=True),
    Parameter("acceleration_limit", (10.0,), "One, or one a joint (rad/s^2 or m/s^2).", 1e-3),
    Parameter("torque_share", 0.9, "Share of the effort limits that a plan may use.", 0.01, 1.0),
    Parameter("torque_rate_limit", (800.0,), "One, or one a joint (Nm/s or N/s).", 1e-3),
    Parameter("arrival_position_tolerance", 1e-4, "Of the measured tool (m).", 1e-9, live=True),
    Parameter("arrival_rotation_tolerance", 1e-3, "Of the measured tool (rad).", 1e-9, live=True),
    Parameter("settle_timeout", 5.0, "Time to come to rest or to arrive (s).", 0.2, live=True),
    Parameter("rest_speed", 0.02, "A slower arm is at rest (rad/s or m/s).", 1e-6, live=True),
    Parameter("state_timeout", 2.0, "Older joint states end a move (s).", 0.05, live=True),
    Parameter("frame_timeout", 1.0, "Wait for a goal's frame (s).", 0.0, 60.0, live=True),
)
_GRIPPING = (
    Parameter("gripper_action", ("gripper/gripper_cmd",), "A GripperCommand action for each tip."),
    Parameter("gripper_effort", 40.0, "For steps that give none (N or N m).", 0.0, live=True),
    Parameter("gripper_timeout", 10.0, "Time for a gripper to finish (s).", 0.1, live=True),
)
_POSTURES = "postures."

_POLL_PERIOD = 0.02  # s
_CLOSING_TIME = 2.0  # s to stop the arm and answer the clients
_LAST_WORDS = 0.1  # s for results to leave


class IKServerNode(RobotNode):
    """Callbacks run in one thread. Only the planner works in another, with its own robot."""

    def __init__(self) -> None:
        super().__init__(
            "ik_server", (*_SOLVING, *_COLLISIONS, *_MOVING, *_GRIPPING, *LIVE_PAYLOAD)
        )
        self.settings.per_joint("posture", self.robot.joint_names)
        self._payloads = PayloadParameters(self)
        self.settings.on_change(self._change)
        planner = self._make_planner(self.robot.copy())
        planner.warm_up()
        self._arm = arm = MeasuredArm(self, [joint.name for joint in outside_joints(self.robot)])
        self._waiter = waiter = NodeWaiter(self)
        self._drive, self._grippers = TrajectoryDrive(self, waiter), self._make_grippers()
        layout = CellLayout(planner, group_payloads=self._payloads.of_groups())
        self._station = Station(layout, self.settings, waiter, arm, self._drive, self._grippers)
        frames = Frames(self, arm)
        self._reader = GoalReader(self, frames, waiter, self._unchecked_links())
        self._reader.postures, self._station.caveat = self._read_postures(), self._reader.caveat
        self._obstacle_service = ObstacleService(self, self._station, frames)
        self._moves = MoveServer(self, self._station, arm, self._reader)
        self._solver = ActionServer(
            self,
            SolveIK,
            "solve_ik",
            self._serve_solve,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda handle: CancelResponse.ACCEPT,
            result_timeout=RESULT_LIFETIME,
            **qos.ACTION,
        )
        self.create_wall_timer(_POLL_PERIOD, self._tick)

    def spin(self, stop: Latch) -> None:
        """Serve until ``stop`` is set; then stop the arm if it moves, and tell the client."""
        executor = NodeExecutor(self)
        while not stop.is_set():
            executor.spin_once(timeout_sec=0.1)
        self._station.closing = True
        deadline = time.monotonic() + (_CLOSING_TIME if self._moves.running else 0.0)
        while time.monotonic() < deadline:
            executor.spin_once(timeout_sec=_POLL_PERIOD)
            if not self._moves.running:
                deadline = min(deadline, time.monotonic() + _LAST_WORDS)
        self._obstacle_service.take_leave(heard_arm=bool(self._arm.heard_of))

    def release(self) -> None:
        self._waiter.close()
        for each in (self._moves, self._solver, self._drive, *self._grippers.values()):
            each.destroy()

    def _tick(self) -> None:
        self._arm.poll()
        if self._arm.state is not None:
            self._station.observe()
        self._waiter.tick()

    async def _serve_solve(self, handle: Any) -> Any:
        try:
            result = await self._solve(handle)
        except RobotMechanicsError as error:
            result = SolveIK.Result(status=SolveIK.Result.INVALID_GOAL, message=str(error))
        if handle.is_cancel_requested:
            result.status, result.message = result.CANCELED, "cancelled"
            handle.canceled()
        elif result.status == result.SUCCEEDED:
            handle.succeed()
        else:
            handle.abort()
        return result

    async def _solve(self, handle: Any) -> Any:
        goal, joints, state = handle.request, self.robot.joint_names, self._arm.state
        seed = (self.robot.home if state is None else state.q).copy()
        for joint, position in named_positions(goal.seed, joints, "seed").items():
            seed[joint] = position
        request = await self._reader.read(goal)
        handle.publish_feedback(SolveIK.Feedback(phase="solving"))
        layout = self._station.layout
        plan = await self._waiter.work(
            lambda: layout.whole.solve(request, seed, all_branches=goal.all_branches)
        )
        result = self._reader.fill(SolveIK.Result(), request, plan)
        if goal.all_branches and plan.branches is not None:
            result.branches = [joint_state_message(joints, q) for q in plan.branches.q]
            result.branches_complete = bool(plan.branches.complete)
        return result

    def _change(self, changes: dict[str, Any]) -> None:
        if posture := changes.get("posture"):
            per_joint(posture, self.robot.joint_names, "parameter 'posture'")
        for group, payload in self._payloads.changed(changes).items():
            self._station.layout = self._station.layout.with_payload(payload, group)

    def _make_grippers(self) -> dict[str, GripperCommandDrive]:
        actions, tips = self.settings["gripper_action"], self.robot.tips
        if len(actions) > max(len(tips), 1):
            raise InputError(f"gripper_action names more grippers than the tips {listed(tips)}")
        return {
            tip: GripperCommandDrive(self, x, self._waiter) for tip, x in zip(tips, actions) if x
        }

    def _read_postures(self) -> dict[str, dict[str, float]]:
        settings, joints = self.settings, self.robot.joint_names
        postures = group_states(settings["srdf"], self.robot) if settings["srdf"] else {}
        given = [name for name in self._parameter_overrides if name.startswith(_POSTURES)]
        for name in dict.fromkeys([f"{_POSTURES}home", *given]):
            settings.declare([Parameter(name, (), "A named posture: each joint's position.")])
            if settings[name]:
                q = vector(settings[name], len(joints), f"parameter '{name}'")
                postures[name.removeprefix(_POSTURES)] = dict(zip(joints, q))
        return postures

    def _make_planner(self, robot: Robot) -> MovePlanner:
        settings = self.settings
        limits = {
            name: settings.per_joint(name, robot.joint_names)
            for name in ("acceleration_limit", "torque_rate_limit")
        }
        limits["torque_limit"] = settings["torque_share"] * robot.limits.effort
        options = {"limit_margin": settings["limit_margin"]}
        scene, clearance = self._make_scene(robot), settings["detour_clearance"]
        return MovePlanner(robot, scene, options, settings["timing"], limits, clearance)

    def _make_scene(self, robot: Robot) -> CollisionScene | None:
        settings = self.settings
        if not settings["check_collisions"]:
            if settings["obstacles"]:
                raise InputError("obstacles would be ignored, since check_collisions is false")
            return None
        scene = CollisionScene(
            robot,
            srdf=settings["srdf"] or None,
            margin=settings["collision_margin"],
            skip_missing_meshes=True,
        )
        if settings["obstacles"]:
            scene.load(settings["obstacles"])
        return scene

    def _unchecked_links(self) -> list[str]:
        scene = self._station.layout.scene
        links = list(scene.unchecked_links) if scene else []
        if links:
            self.get_logger().warning(
                f"collisions of {listed(links)} are not checked: their meshes were not found. "
                "Source their package, or set package_paths (--package-path)"
            )
        return links


def main() -> int:
    return run_node(IKServerNode, spin=IKServerNode.spin)
