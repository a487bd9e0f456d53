"""What every node shares: the parameters that give it a robot, and a clean start and end."""

from __future__ import annotations

import ctypes
import gc
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer
from std_msgs.msg import String

from robot_mechanics import Robot
from robot_mechanics._latch import Latch
from robot_mechanics.errors import RobotMechanicsError
from robot_mechanics.ros import qos
from robot_mechanics.ros.parameters import NodeSettings, Parameter
from robot_mechanics.ros.robot_options import robot_options
from robot_mechanics.ros.transport import avoid_shared_memory

ROBOT_PARAMETERS = (
    Parameter("robot", "", "Bundled robot's name, or a URDF, xacro or DH file."),
    Parameter("robot_description", "", "URDF text. Without this or robot, the topic is awaited."),
    Parameter("tip", (), "Tool link, or several. Empty: the robot's own.", item=str),
    Parameter("base", "", "Link that poses are given in. Empty: the root."),
    Parameter("tool", (), "Tool offset from the tip: x y z (m), and optionally roll pitch yaw."),
    Parameter("gravity", (), "Gravity in the base frame (m/s^2). Empty: 9.81 along -z."),
    Parameter("locked_joints", (), "Joints that are held still.", item=str),
    Parameter("locked_positions", (), "Their positions (rad or m), in the same order."),
    Parameter("actuators", "", "YAML file of rotor inertias and friction."),
    Parameter("xacro_args", (), "Arguments of a xacro file, each as NAME=VALUE.", item=str),
    Parameter("package_paths", (), "More folders to look for package:// files in.", item=str),
    Parameter("payload_mass", 0.0, "Mass carried at the tool (kg).", low=0.0),
    Parameter("payload_com", (0.0, 0.0, 0.0), "Its centre of mass in the tool frame (m)."),
)

#: For the tables of nodes that follow a change of the payload.
LIVE_PAYLOAD = tuple(replace(x, live=True) for x in ROBOT_PARAMETERS if "payload" in x.name)

# How long the executor's thread may keep the interpreter from the control thread.
_SWITCH_INTERVAL = 1e-4

NodeType = TypeVar("NodeType", bound="RobotNode")


class NodeExecutor(SingleThreadedExecutor):
    """Serves one node."""

    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self.add_node(node)

    def __del__(self) -> None:
        """rclpy's frees a part that frees itself, and prints a traceback if that came first."""


class RobotNode(Node):
    """A node with checked ``settings`` and the ``robot`` that they describe."""

    def __init__(self, name: str, table: Iterable[Parameter] = (), **options: Any) -> None:
        super().__init__(name, **options)
        rows = {row.name: row for row in (*ROBOT_PARAMETERS, *table)}
        self.settings = NodeSettings(self, rows.values())
        self.robot = self._load_robot()

    def create_wall_timer(self, period: float, callback: Callable[[], None]) -> Timer:
        """A timer that keeps running when simulated time stops or jumps."""
        return self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def release(self) -> None:
        """End what the node started. Unlike ``destroy_node``, never called on a half-built one."""

    def _load_robot(self) -> Robot:
        settings = self.settings
        options = robot_options({row.name: settings[row.name] for row in ROBOT_PARAMETERS})
        if settings["robot_description"]:
            robot = Robot.from_urdf(settings["robot_description"], **options)
        elif settings["robot"]:
            robot = Robot.load(settings["robot"], **options)
        else:
            robot = Robot.from_urdf(self._await_description(), **options)
        if settings["payload_mass"]:
            robot.set_payload(settings["payload_mass"], settings["payload_com"])
        return robot

    def _await_description(self) -> str:
        received: list[String] = []
        topic = self.create_subscription(String, "robot_description", received.append, qos.LATCHED)
        executor = NodeExecutor(self)
        while not received:
            self.get_logger().info(
                f"waiting for {topic.topic_name}; or set the parameter robot or robot_description",
                throttle_duration_sec=10.0,
            )
            executor.spin_once(timeout_sec=0.1)
        executor.remove_node(self)
        executor.shutdown()
        self.destroy_subscription(topic)
        return str(received[0].data)


def spin_until(node: Node, stop: Latch) -> None:
    """Serve the node's callbacks, one at a time, until ``stop`` is set."""
    executor = NodeExecutor(node)
    while not stop.is_set():
        executor.spin_once(timeout_sec=0.1)
    executor.remove_node(node)


def spin_beside(node: Node, stop: Latch, control: Callable[[Latch], None]) -> None:
    """Run ``control(stop)`` here and the node's callbacks in a thread, until either ends."""
    finished = Latch()

    def serve() -> None:
        try:
            spin_until(node, finished)
        finally:
            stop.set()

    sys.setswitchinterval(_SWITCH_INTERVAL)
    server = threading.Thread(target=serve, name="executor")
    server.start()
    try:
        control(stop)
    finally:
        finished.set()
        server.join()


def run_node(
    create: Callable[[], NodeType],
    args: Sequence[str] | None = None,
    *,
    spin: Callable[[NodeType, Latch], None] = spin_until,
) -> int:
    """Run ``create()`` until SIGINT or SIGTERM, and return the exit status.

    A signal only sets the latch given to ``spin``, so no callback is cut short, and ROS is still
    up in the node's ``release``. A RobotMechanicsError is printed without a traceback.
    """
    stop = Latch()
    node: NodeType | None = None

    def on_signal(*_: object) -> None:
        starting = node is None and not stop.is_set()
        stop.set()
        if starting:
            raise KeyboardInterrupt

    def take_signals(handler: Any = on_signal) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, handler)

    try:
        take_signals()
        avoid_shared_memory()
        arguments = None if args is None else list(args)
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        node = create()
        # A collection of all that was imported takes a hundred cycles, and would slow the exit too.
        gc.freeze()
        take_signals()  # Gazebo installs handlers of its own while it loads.
        node.get_logger().info("ready")
        spin(node, stop)
    except KeyboardInterrupt:
        pass
    except RobotMechanicsError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    finally:
        stop.set()
        if node is not None:
            node.release()
            node.destroy_node()
        rclpy.try_shutdown()
        # ros2 launch repeats the terminal's Ctrl-C, and an exiting Python has no handlers.
        # The C library goes first: Python complains of a signal that comes while it changes over.
        for number in (signal.SIGINT, signal.SIGTERM):
            ctypes.CDLL(None).signal(number, ctypes.c_void_p(signal.SIG_IGN))
        take_signals(signal.SIG_IGN)
    return 0
