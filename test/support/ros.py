"""Nodes as separate processes, on loopback and in a ROS domain of their own.

Import this after ``pytest.importorskip("rclpy")``::

    with Graph() as graph:
        graph.start("kinematics", robot="panda")
        poses = graph.listen(PoseStamped, "kinematics/pose")
        graph.wait_for(lambda: poses)
"""

import os
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import rclpy
import yaml
from builtin_interfaces.msg import Time
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from robot_mechanics.ros import qos
from robot_mechanics.ros.bringup import NodePlan, simulated_arm
from robot_mechanics.ros.polling import PolledTopic
from support.forking import start_module

CONFIG = Path(__file__).resolve().parents[2] / "config"

# Long enough for a first compilation on a busy machine; nothing waits this long when all is well.
TIMEOUT = 240.0
# For a simulator whose rate is not under test. Each step costs every node a message.
COARSE = {"time_step": 0.004}


class Process:
    """A running node, with its output kept in a file."""

    def __init__(self, name, module, arguments, log):
        self.name, self._log = name, log
        self.popen = start_module(module, arguments, log)

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def ready(self):
        return "]: ready" in self.output

    def send_signal(self, number):
        self.popen.send_signal(number)

    def stop(self, number=signal.SIGINT):
        """Interrupt the node, as Ctrl-C does, and return its exit status."""
        self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(number)
        try:
            return self.popen.wait(30)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            return self.popen.wait()


class Graph:
    """Some nodes in a fresh namespace, and ``node`` to talk to them with relative names.

    Callbacks run only inside ``wait_for``, ``spin`` and the methods that wait for an answer.
    """

    def __init__(self, *, quiet=False):
        self._quiet = quiet
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.processes = []
        self.idles = False
        self._actions, self._services, self._recordings = {}, {}, {}

    def __enter__(self):
        self._environment = dict(os.environ)
        self._folder = tempfile.TemporaryDirectory()
        for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "FASTRTPS_DEFAULT_PROFILES_FILE"):
            os.environ.pop(name, None)
        os.environ.update(
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            ROS_DOMAIN_ID=str(215 + os.getpid() % 17),
            ROS_LOG_DIR=self._folder.name,
        )
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            "tester", namespace=self.namespace, context=self.context, start_parameter_services=False
        )
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        return self

    def __exit__(self, *failure):
        for process in reversed(self.processes):
            process.stop()
        outputs = self.outputs()
        for client in self._actions.values():
            client.destroy()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()
        self._folder.cleanup()
        os.environ.clear()
        os.environ.update(self._environment)
        if not self._quiet:
            print(outputs)
        assert "Traceback" not in outputs, outputs

    def start(
        self, node, *, wait=True, module=None, remap=None, files=(), defaults=True, **parameters
    ):
        """Start a node with config/<node>.yaml (if ``defaults``), ``files`` and ``parameters``."""
        stem = Path(self._folder.name) / f"{node}_{len(self.processes)}"
        overrides = stem.with_suffix(".yaml")
        values = {"use_sim_time": False, **parameters}
        values = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in values.items()}
        name = (remap or {}).get("__node", node)
        overrides.write_text(yaml.safe_dump({f"/**/{name}": {"ros__parameters": values}}))
        module, arguments = module or f"robot_mechanics.ros.{node}", ["--ros-args"]
        for source, target in {"__ns": self.namespace, **(remap or {})}.items():
            arguments += ["-r", f"{source}:={target}"]
        for path in (*(CONFIG.glob(f"{node}.yaml") if defaults else ()), *files, overrides):
            arguments += ["--params-file", str(path)]
        process = Process(node, module, arguments, stem.with_suffix(".log"))
        self.processes.append(process)
        if wait:
            self.wait_until_ready(process)
        return process

    def start_arm(self, robot, *more, **ik_server):
        """Start a simulated arm in lockstep and ``more`` nodes; return the processes by name."""
        plans = simulated_arm({"robot": robot})
        plans += [NodePlan(name, {"robot": robot}) for name in more]
        return self.start_plans(plans, ik_server=ik_server, viewer={"port": 0})

    def start_plans(self, plans, **extra):
        """Start nodes together, each with the ``extra`` parameters under its name."""
        extra = {"simulator": COARSE, **extra}
        started = {
            plan.name: self.start(
                plan.name,
                wait=False,
                module=plan.module,
                files=plan.files,
                **{**plan.parameters, **extra.get(plan.name, {})},
            )
            for plan in plans
        }
        self.wait_until_ready()
        return started

    def wait_until_ready(self, *processes):
        """Wait for nodes started with ``wait=False``: all of them, unless some are given."""
        for process in processes or self.processes:
            with self.idling():
                self.wait_for(lambda p=process: p.ready or p.popen.poll() is not None, process.name)
            assert process.ready, process.output

    @contextmanager
    def idling(self):
        """For a wait by the wall clock, through which a driver need not hurry its arm."""
        self.idles = True
        try:
            yield
        finally:
            self.idles = False

    def outputs(self):
        return "\n".join(f"--- {each.name}\n{each.output}" for each in self.processes)

    def wait_for(self, condition, what="a condition", timeout=TIMEOUT):
        """Spin until ``condition()`` is true, and return its value."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out waiting for {what}\n{self.outputs()}"
            self.executor.spin_once(timeout_sec=0.02)
            for topic, messages in self._recordings.items():
                messages += topic.take()
        return value

    def spin(self, duration):
        end = time.monotonic() + duration
        self.wait_for(lambda: time.monotonic() >= end)

    def result(self, future, timeout=TIMEOUT):
        self.wait_for(future.done, "an answer", timeout)
        return future.result()

    def listen(self, kind, topic, profile=qos.SENSOR):
        """A list that fills with the topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, profile)
        return messages

    def record(self, kind, topic):
        """As ``listen``, for a fast topic of which no message may be lost."""
        reader = PolledTopic(self.node, kind, topic, QoSProfile(depth=100_000))
        return self._recordings.setdefault(reader, [])

    def publisher(self, kind, topic, profile=qos.RELIABLE, *, subscribers=1):
        """A publisher, once it has that many subscribers."""
        publisher = self.node.create_publisher(kind, topic, profile)
        self.wait_for(lambda: publisher.get_subscription_count() >= subscribers, topic)
        return publisher

    def call(self, kind, service, request=None):
        if service not in self._services:
            self._services[service] = self.node.create_client(kind, service)
        client = self._services[service]
        self.wait_for(client.service_is_ready, service)
        return self.result(client.call_async(request or kind.Request()))

    def set_parameters(self, node, **values):
        """Change parameters together; the answer has ``successful`` and ``reason``."""
        changes = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        request = SetParametersAtomically.Request(parameters=changes)
        service = f"{node}/set_parameters_atomically"
        with self.idling():
            return self.call(SetParametersAtomically, service, request).result

    def send_goal(self, kind, action, goal, feedback=None):
        """The goal's handle, once the server has accepted or rejected it."""
        if action not in self._actions:
            self._actions[action] = ActionClient(self.node, kind, action)
        client = self._actions[action]
        self.wait_for(client.server_is_ready, action)
        on_feedback = None if feedback is None else lambda message: feedback(message.feedback)
        return self.result(client.send_goal_async(goal, feedback_callback=on_feedback))

    def outcome(self, handle):
        """How a goal ended: ``status`` (a GoalStatus code) and ``result``."""
        return self.result(handle.get_result_async())


def time_message(time):
    sec, nanosec = divmod(round(time * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)
