"""The target to drag or type, and the slider that swings the elbow."""

from __future__ import annotations

import html
import itertools
import threading
import time
from typing import Any

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.errors import RobotMechanicsError
from robot_mechanics.kinematics import null_space_projector
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.ros.markers import has_moved
from robot_mechanics.viewer.drawing import place, pose_of

_SLIDER_PAUSE = 0.25  # s that the slider must rest, since every goal first stops the arm


def note(text: str) -> str:
    """HTML that shows ``text`` as it is, whatever names a description or a goal put in it."""
    return f'<div style="padding: 2px 12px 8px; font-size: 13px">{html.escape(text)}</div>'


class TargetPanel:
    """The target sits on the tool, except while it is held or its goal is under way.

    viser runs each callback in a thread of its own, so they may wait for the arm.
    """

    def __init__(self, server: Any, robot: Robot, arm: ArmClient) -> None:
        self._robot, self._arm = robot, arm
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._latest = 0  # number of the newest goal, until it ends
        self._held = False
        self._shown: Array | None = None
        self._elbow = _elbow_joint(robot)

        self._handle = server.scene.add_transform_controls(
            "/target", scale=0.22, depth_test=False, disable_sliders=True, visible=False
        )
        gui = server.gui
        with gui.add_folder("Target"):
            self._position = gui.add_vector3("Position (m)", (0.0, 0.0, 0.0), step=0.001)
            self._line = gui.add_checkbox("Straight line", False)
            self._speed = gui.add_slider("Speed", 0.05, 1.0, 0.05, 1.0, hint="Of speed_scale")
            self._slider = None if self._elbow is None else self._add_slider(gui, self._elbow)
            gui.add_button_group("Move", ("Go", "Cancel")).on_click(self._on_button)
            self._status = gui.add_html(note("waiting for joint states"))
        # Coroutines run in the order of the browser's events, unlike threads.
        self._handle.on_drag_start(self._on_grab)
        self._handle.on_drag_end(self._on_release)
        server.on_client_disconnect(self._on_leave)

    def follow(self, q: Array) -> None:
        """Keep the target, its fields and the slider with an arm that something else moves."""
        pose = self._robot.fk(q)
        with self._lock:
            if self._held or self._latest:
                return
            if not self._handle.visible:
                self._handle.visible = True
                self._status.content = note("Drag the target, or type a position and press Go.")
            if self._slider is not None and abs(self._slider.value - q[self._elbow]) > 0.01:
                self._slider.value = round(float(q[self._elbow]), 2)
            if self._shown is None or has_moved(self._shown, pose):
                self._shown = pose
                place(self._handle, pose)
                self._position.value = tuple(pose[:3, 3].round(3) + 0.0)

    def _add_slider(self, gui: Any, joint: int) -> Any:
        limits = self._robot.limits
        ends = np.nan_to_num([limits.lower[joint], limits.upper[joint]], neginf=-6.3, posinf=6.3)
        hint = f"Turns {self._robot.joint_names[joint]} while the tool stands still"
        low, high = ends.round(2).tolist()
        slider = gui.add_slider("Posture", low, high, 0.01, self._robot.home[joint], hint=hint)
        slider.on_update(self._on_slider)
        return slider

    async def _on_grab(self, _: Any) -> None:
        self._held = True

    async def _on_release(self, _: Any) -> None:
        self._start(pose_of(self._handle), straight_line=self._line.value)
        self._held = False

    async def _on_leave(self, _: Any) -> None:
        self._held, self._shown = False, None

    async def _on_slider(self, event: Any) -> None:
        if event.client is not None and self._elbow is not None and self._handle.visible:
            posture = {self._robot.joint_names[self._elbow]: event.target.value}
            self._start(pose_of(self._handle), _SLIDER_PAUSE, posture=posture, straight_line=True)

    def _on_button(self, event: Any) -> None:
        if event.target.value == "Cancel":
            try:
                self._arm.cancel()
            except RobotMechanicsError as error:
                self._status.content = note(str(error))
        elif self._handle.visible:
            pose = pose_of(self._handle)
            pose[:3, 3] = self._position.value
            self._start(pose, straight_line=self._line.value)

    def _start(self, pose: Array, delay: float = 0.0, **fields: Any) -> None:
        with self._lock:
            self._latest = number = next(self._numbers)
            place(self._handle, pose)
        job = number, pose, delay, fields
        threading.Thread(target=self._move, args=job, daemon=True).start()

    def _move(self, number: int, pose: Array, delay: float, fields: dict[str, Any]) -> None:
        def show(feedback: Any) -> None:
            if number == self._latest:
                distance = f"{1e3 * feedback.position_error:.0f} mm to go"
                self._status.content = note(f"{feedback.phase} {feedback.progress:.0%}, {distance}")

        time.sleep(delay)
        if number != self._latest:
            return
        try:
            # Relative to the configured speed, so that a cautious configuration stays so.
            speed = self._speed.value * self._arm.get_parameter("ik_server", "speed_scale")
            text = self._arm.move_to_pose(pose, feedback=show, speed_scale=speed, **fields).message
        except RobotMechanicsError as error:
            text = str(error)
        with self._lock:
            if number == self._latest:
                self._latest, self._shown = 0, None
                self._status.content = note(text)


def _elbow_joint(robot: Robot) -> int | None:
    """The joint that moves most while the tool stands still; None if the arm has no such motion."""
    if robot.dof <= 6:
        return None
    # A little off home, which may be a singular posture.
    return int(np.argmax(np.diag(null_space_projector(robot, robot.home + 0.05))))
