"""The ``viewer`` node."""

from __future__ import annotations

import contextlib
import io
import ipaddress
import socket

import numpy as np
from visualization_msgs.msg import MarkerArray

from robot_mechanics.ros import qos
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.ros.measured import MeasuredArm
from robot_mechanics.ros.node import RobotNode, run_node
from robot_mechanics.ros.parameters import Parameter
from robot_mechanics.viewer.controller_panel import ControllerPanel
from robot_mechanics.viewer.drawing import OVERLAYS, MarkerDrawing, RobotDrawing
from robot_mechanics.viewer.server import start_server
from robot_mechanics.viewer.target_panel import TargetPanel

PARAMETERS = (
    Parameter("host", "127.0.0.1", "Address to listen on. Whoever reaches it can move the arm."),
    Parameter("port", 8080, "Port to listen on. 0: any free one.", low=0, high=65535),
    Parameter("rate", 30.0, "Most redraws of the arm a second.", low=1.0, high=120.0),
)

_PLOT_PERIOD = 0.2  # s


class ViewerNode(RobotNode):
    """Serves one scene, shared by all browsers."""

    def __init__(self) -> None:
        super().__init__("viewer", PARAMETERS)
        host, robot = self.settings["host"] or "127.0.0.1", self.robot
        self._server = server = start_server(host, self.settings["port"], robot.name)
        server.gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        # Shadows cost seconds a frame where the browser has no GPU.
        server.scene.configure_default_lights(cast_shadow=False)
        self._frame_the_arm()
        self._arm, self._client = MeasuredArm(self), ArmClient(node=self, timeout=10.0)
        self._drawing = RobotDrawing(server.scene, robot)
        self._target = TargetPanel(server, robot, self._client)
        self._controller = ControllerPanel(server.gui, robot.joint_names, self._client)
        with server.gui.add_folder("Overlays", expand_by_default=False):
            for name, label in OVERLAYS.items():
                self._add_switch(name, label)
        for topic, profile in (("kinematics", qos.SENSOR), ("ik_server", qos.LATCHED)):
            drawing = MarkerDrawing(server.scene)
            self.create_subscription(MarkerArray, f"{topic}/markers", drawing.show, profile)
        self.create_wall_timer(1.0 / self.settings["rate"], self._redraw)
        self.create_wall_timer(_PLOT_PERIOD, self._controller.refresh)
        self._announce(host)

    def release(self) -> None:
        self._client.close()
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _redraw(self) -> None:
        if self._arm.poll() and self._arm.state is not None:
            with self._server.atomic():
                self._drawing.show(self._arm.state.q)
                self._target.follow(self._arm.state.q)

    def _frame_the_arm(self) -> None:
        robot, server = self.robot, self._server
        points = np.array([robot.fk(robot.home, frame=link)[:3, 3] for link in robot.link_names])
        centre = (points.min(axis=0) + points.max(axis=0)) / 2.0
        size = max(float(np.linalg.norm(np.ptp(points, axis=0))), 0.3)
        server.initial_camera.look_at = centre
        server.initial_camera.position = centre + size * np.array([0.95, -0.95, 0.45])
        server.scene.add_grid("/floor", 4.0 * size, 4.0 * size, cell_size=0.1, section_size=0.5)

    def _add_switch(self, name: str, label: str) -> None:
        group = self._server.scene.add_frame(f"/overlays/{name}", show_axes=False)
        switch = self._server.gui.add_checkbox(label, True)
        switch.on_update(lambda _: setattr(group, "visible", switch.value))

    def _announce(self, host: str) -> None:
        address = ipaddress.ip_address(socket.getaddrinfo(host, None)[0][4][0])
        if not address.is_loopback:
            self.get_logger().warning(f"anyone who can reach {host} can move the arm")
        name = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        self.get_logger().info(f"open http://{name}:{self._server.get_port()}")


def main() -> int:
    return run_node(ViewerNode)
