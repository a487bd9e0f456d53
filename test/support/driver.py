"""For tests of the controller over ROS: a client, and an arm whose driver can misbehave.

Import this after ``pytest.importorskip("rclpy")``.
"""

import threading
import time

import numpy as np
from control_msgs.action import FollowJointTrajectory
from robot_mechanics_interfaces.msg import ControllerState
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robot_mechanics.ros import qos
from robot_mechanics.ros.conversions import doubles, duration_message, seconds
from robot_mechanics.ros.simulator.node import Commands
from robot_mechanics.simulation.sensors import Channel, Sensors
from support.ros import time_message

ACTION = "controller/follow_joint_trajectory"
PLAIN = {"robot_adds_gravity": False, "robot_adds_friction": False}
IMPERFECT = {"position_noise": 1e-5, "velocity_noise": 2e-3, "delay": 0.002, "drop_rate": 0.02}


def trajectory_to(names, *stops):
    """Quintics from the present state through (time, q) stops, at rest at each."""
    rest = [0.0] * len(names)
    points = [
        JointTrajectoryPoint(
            time_from_start=duration_message(t),
            positions=[float(x) for x in q],
            velocities=rest,
            accelerations=rest,
        )
        for t, q in stops
    ]
    return JointTrajectory(joint_names=list(names), points=points)


class Operator:
    """Talks to the controller as its clients do. Its waits are in the arm's time."""

    def __init__(self, graph):
        self.graph = graph
        self.states = graph.listen(ControllerState, "controller/state")
        graph.wait_for(lambda: self.states and self.states[-1].mode != "waiting", "the controller")

    @property
    def state(self):
        """A state that was published after this call."""
        self.graph.spin(0.02)
        count = len(self.states) + qos.SENSOR.depth + 1
        self.graph.wait_for(lambda: len(self.states) >= count, "a state")
        return self.states[-1]

    def until(self, condition, what="a state"):
        count = len(self.states)
        self.graph.wait_for(lambda: len(self.states) > count and condition(self.states[-1]), what)
        return self.states[-1]

    def wait(self, duration, each=None):
        """Let ``duration`` pass on the arm, calling ``each`` about 50 times a second."""
        end = seconds(self.state.header.stamp) + duration
        while seconds(self.until(lambda _: True).header.stamp) < end:
            if each:
                each()

    def send(self, q, duration, feedback=None, **fields):
        trajectory = trajectory_to(self.states[-1].joint_names, (duration, q))
        goal = FollowJointTrajectory.Goal(trajectory=trajectory, **fields)
        return self.graph.send_goal(FollowJointTrajectory, ACTION, goal, feedback)

    def move(self, q, duration, **fields):
        return self.graph.outcome(self.send(q, duration, **fields)).result

    def set(self, **parameters):
        answer = self.graph.set_parameters("controller", **parameters)
        assert answer.successful, answer.reason

    def call(self, service):
        return self.graph.call(Trigger, f"controller/{service}")

    def reset(self):
        """Reset, as soon as the arm has braked."""
        self.graph.wait_for(lambda: self.graph.spin(0.05) or self.call("reset").success, "a reset")
        return self.until(lambda state: state.mode == "holding", "holding")


def quintic_error(graph, truth, feedback, start, swing, duration):
    """The RMS distance of the joint states in ``truth`` from the quintic itself.

    The action's feedback only says when the goal began. Use ``graph.record``: the error
    varies along the way, so states that a busy machine loses would change its mean.
    """
    began = seconds(feedback[0].header.stamp) - seconds(feedback[0].desired.time_from_start)
    graph.wait_for(lambda: seconds(truth[-1].header.stamp) >= began + duration, "the last state")
    u = np.array([[seconds(state.header.stamp) - began] for state in truth]) / duration
    error = [state.position for state in truth] - start - swing * u**3 * (10 - 15 * u + 6 * u**2)
    during = error[(u[:, 0] >= 0) & (u[:, 0] <= 1)]
    rms = np.sqrt(np.mean(during**2))
    print(f"{rms:.3g} rad RMS over {len(during)} states")
    assert len(during) > 500
    return rms


def as_sent(names, q, v, stamp):
    return [(names, q, v, stamp)]


class Driver:
    """Steps a plant in a thread, behind ``joint_states`` and ``effort_commands``.

    It waits up to ``patience`` seconds for each answer, so a busy machine slows the arm down and
    changes nothing else. ``tamper(names, q, v, stamp)`` gives the messages to send for a state.
    """

    def __init__(self, graph, plant, **sensors):
        self.plant, self.tamper, self.patience = plant, as_sent, 0.5
        self._graph = graph
        self.lock = threading.Lock()  # hold it to change the plant
        self._channel = Channel(plant, Sensors(**sensors))
        self._publisher = graph.node.create_publisher(JointState, "joint_states", qos.RELIABLE)
        self._commands = Commands(graph.node, plant.robot.dof)
        self._log, self._command = [], None
        self.bad_commands = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def forget(self):
        del self._log[:-1]

    def history(self):
        """The true q and v, and the command, for each step."""
        return np.array(self._log[:]).swapaxes(0, 1)

    def _run(self):
        plant, step = self.plant, 0
        while not self._stop.is_set():
            if self._graph.idles:
                time.sleep(0.01)
            state, step = self._channel.measure(step), step + 1
            self._take()
            if not self._channel.loses_state():
                stamp = 1000.0 + state.step * plant.dt
                for message in self.tamper(plant.robot.joint_names, state.q, state.v, stamp):
                    self._publish(*message)
                deadline = time.monotonic() + self.patience
                while not self._take() and time.monotonic() < deadline:
                    self._commands.wait(deadline - time.monotonic())
            if self._command is not None:
                with self.lock:
                    plant.step(self._command)
                    self._log.append((plant.q, plant.v, self._command))

    def _take(self):
        commands = [np.array(message.data) for message in self._commands.take()]
        self.bad_commands += sum(not np.isfinite(command).all() for command in commands)
        if commands and not self._channel.loses_command():
            self._command = commands[-1]
        return bool(commands)

    def _publish(self, names, q, v, stamp):
        message = JointState(name=names)
        message.header.stamp = time_message(stamp)
        message.position, message.velocity = (doubles(np.array(x, float)) for x in (q, v))
        self._publisher.publish(message)
