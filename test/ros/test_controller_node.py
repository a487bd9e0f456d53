"""The controller with the simulator node in lockstep: tracking, and the trajectory interface."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy")

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from robot_mechanics_interfaces.msg import ControllerState
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, MultiDOFJointTrajectoryPoint

from robot_mechanics import Robot
from robot_mechanics.ros import qos
from robot_mechanics.ros.conversions import duration_message
from robot_mechanics.simulation import BuiltinPlant
from support.driver import ACTION, PLAIN, Driver, Operator, quintic_error, trajectory_to
from support.ros import CONFIG, Graph, time_message

pytestmark = pytest.mark.ros

PANDA = Robot.bundled("panda")
HOME, NAMES = PANDA.home, PANDA.joint_names
SWING = np.array([0.8, 0.4, -0.5, 0.4, 0.6, -0.4, 0.7])
Result = FollowJointTrajectory.Result


def start(graph, robot, files=(), **drives):
    graph.start("simulator", wait=False, robot=robot, lockstep=True, **drives)
    drives = {} if files else PLAIN
    graph.start("controller", wait=False, robot=robot, files=files, state_timeout=0.0, **drives)
    graph.wait_until_ready()
    return Operator(graph)


@pytest.fixture(scope="module")
def running():
    with Graph() as graph:
        yield start(graph, "panda")


@pytest.fixture
def arm(running):
    assert running.move(HOME, 1.0).error_code == Result.SUCCESSFUL
    return running


@pytest.mark.parametrize(("name", "profile"), [("panda", ""), ("ur5e", ""), ("panda", "franka")])
def test_tracking_in_lockstep(name, profile):
    robot = Robot.bundled(name)
    swing = SWING[: robot.dof]
    files = [CONFIG / f"hardware/{profile}.yaml"] if profile else []
    with Graph() as graph:
        arm = start(graph, name, files, **dict.fromkeys(PLAIN, bool(profile)))
        truth, feedback = graph.record(JointState, "simulator/true_states"), []
        graph.wait_for(lambda: truth)
        handle = arm.send(robot.home + swing, 2.0, feedback=feedback.append)
        outcome = graph.outcome(handle)
        assert (outcome.status, outcome.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0)
        assert quintic_error(graph, truth, feedback, robot.home, swing, 2.0) < 1e-4
    middle = feedback[len(feedback) // 2]
    assert middle.joint_names == robot.joint_names
    difference = np.subtract(middle.desired.positions, middle.actual.positions)
    np.testing.assert_allclose(middle.error.positions, difference, atol=1e-15)


@pytest.mark.parametrize("node", ["controller", "guard"])
def test_what_the_robot_adds_has_no_default(node):
    with Graph() as graph:
        process = graph.start(node, wait=False, robot="panda", robot_adds_gravity=True)
        graph.wait_for(lambda: process.popen.poll() is not None)
        assert process.popen.returncode == 1
        assert "'robot_adds_friction' must be set" in process.output


def test_bad_goals_say_why_and_leave_the_running_goal_alone(arm):
    def goal(names=NAMES, q=HOME, **fields):
        return FollowJointTrajectory.Goal(trajectory=trajectory_to(names, (1.0, q)), **fields)

    old, several_axes = goal(), goal()
    old.trajectory.header.stamp = time_message(5.0)
    several_axes.multi_dof_trajectory.points = [MultiDOFJointTrajectoryPoint()]
    running = arm.send(HOME + SWING, 60.0)
    for bad, code, words in [
        (FollowJointTrajectory.Goal(), Result.INVALID_JOINTS, "missing joints"),
        (goal(names=[*NAMES[:6], "elbow"]), Result.INVALID_JOINTS, "unknown joints: elbow"),
        (goal(q=HOME * math.nan), Result.INVALID_GOAL, "nan in the positions"),
        (goal(q=HOME + 9.0), Result.INVALID_GOAL, "outside its limits"),
        (goal(path_tolerance=[JointTolerance(name="x")]), Result.INVALID_JOINTS, "unknown joint x"),
        (old, Result.OLD_HEADER_TIMESTAMP, "ago"),
        (several_axes, Result.INVALID_GOAL, "multi_dof_trajectory"),
    ]:
        outcome = arm.graph.outcome(arm.graph.send_goal(FollowJointTrajectory, ACTION, bad))
        assert (outcome.status, outcome.result.error_code) == (GoalStatus.STATUS_ABORTED, code)
        assert words in outcome.result.error_string
    assert arm.state.mode == "following"
    arm.graph.result(running.cancel_goal_async())
    assert arm.graph.outcome(running).status == GoalStatus.STATUS_CANCELED


def test_a_new_goal_or_a_topic_trajectory_pre_empts(arm):
    publisher = arm.graph.publisher(JointTrajectory, "controller/joint_trajectory")
    first = arm.send(HOME + SWING, 60.0)
    second = arm.send(HOME - SWING, 60.0)
    publisher.publish(trajectory_to(NAMES[::-1], (0.5, HOME[::-1] + 0.1)))
    for handle in (first, second):
        outcome = arm.graph.outcome(handle)
        assert (outcome.status, outcome.result.error_code) == (GoalStatus.STATUS_ABORTED, -1)
    arm.until(lambda state: state.mode == "holding" and state.position[0] > HOME[0] + 0.09)
    np.testing.assert_allclose(arm.state.position, HOME + 0.1, atol=1e-4)


def test_tolerances_in_a_goal(arm):
    tight = [JointTolerance(name=NAMES[1], position=1e-13)]
    result = arm.move(HOME + 0.2, 0.5, path_tolerance=tight)
    assert result.error_code == Result.PATH_TOLERANCE_VIOLATED
    result = arm.move(HOME, 0.5, goal_tolerance=tight, goal_time_tolerance=duration_message(0.01))
    assert result.error_code == Result.GOAL_TOLERANCE_VIOLATED
    assert NAMES[1] in result.error_string


def test_stop_and_reset_are_reported(arm):
    diagnostics = arm.graph.listen(DiagnosticArray, "/diagnostics")
    handle = arm.send(HOME + SWING, 60.0)
    assert arm.call("stop").success
    assert "a stop was requested" in arm.graph.outcome(handle).result.error_string
    assert arm.until(lambda state: state.mode == "stopped").fault == "stop_requested"
    assert "reset" in arm.move(HOME, 1.0).error_string
    arm.graph.wait_for(
        lambda: any(
            status.level == DiagnosticStatus.ERROR and "a stop was requested" in status.message
            for message in diagnostics
            for status in message.status
        )
    )
    assert arm.reset().fault == ""


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("computed_torque.kp", [-1.0], "computed_torque.kp"),
        ("computed_torque.kd", [1.0, 2.0], "kd must be one number or 7"),
        ("computed_torque.kd", [math.nan], "computed_torque.kd"),
        ("torque_limit", [1.0, 2.0], "torque_limit"),
        ("law", "magic", "computed_torque"),
        ("robot_adds_gravity", True, "read-only"),
    ],
)
def test_bad_settings_are_refused_by_name(running, name, value, words):
    answer = running.graph.set_parameters("controller", **{name: value})
    assert not answer.successful
    assert words in answer.reason
    assert (running.state.mode, running.state.law) == ("holding", "computed_torque")


def test_a_second_publisher_of_commands_is_reported(arm):
    def rivals(state):
        return [warning for warning in state.warnings if "publishers" in warning]

    assert not rivals(arm.state)
    rival = arm.graph.node.create_publisher(Float64MultiArray, "effort_commands", qos.RELIABLE)
    (warning,) = rivals(arm.until(rivals, "a warning"))
    assert "2 publishers: controller, tester" in warning
    arm.graph.node.destroy_publisher(rival)
    arm.until(lambda state: not rivals(state), "the warning to go")


def test_commands_that_reach_nobody_and_missing_rotor_inertias_are_reported():
    with Graph() as graph:
        controller = graph.start("controller", robot="panda", state_timeout=0.0, **PLAIN)
        states = graph.listen(ControllerState, "controller/state")
        publisher = graph.publisher(JointState, "joint_states")
        state = JointState(name=NAMES, position=HOME.tolist())

        def warned():
            publisher.publish(state)
            return states and "nothing subscribes to" in " ".join(states[-1].warnings)

        graph.wait_for(warned, "the warning")
        assert "no rotor inertia is given for panda_joint1" in controller.output


@pytest.mark.parametrize("stopped", [False, True])
def test_a_goal_that_comes_just_before_the_first_state_is_followed_unless_stopped(stopped):
    goal = FollowJointTrajectory.Goal(trajectory=trajectory_to(NAMES, (0.5, HOME + 0.1)))
    with Graph() as graph:
        graph.start("controller", robot="panda", state_timeout=0.0, **PLAIN)
        driver = Driver(graph, BuiltinPlant(PANDA))
        graph.publisher(JointState, "joint_states")  # waits for discovery
        handle = graph.send_goal(FollowJointTrajectory, ACTION, goal)
        graph.spin(0.2)
        if stopped:
            graph.call(Trigger, "controller/stop")
        with driver:
            assert bool(graph.outcome(handle).result.error_code) == stopped
            Operator(graph).wait(0.5 * stopped)
        np.testing.assert_allclose(driver.plant.q, HOME + 0.1 * (not stopped), atol=0.02)


def test_a_goal_is_refused_if_no_state_ever_comes():
    goal = FollowJointTrajectory.Goal(trajectory=trajectory_to(NAMES, (1.0, HOME)))
    with Graph() as graph:
        graph.start("controller", robot="panda", **PLAIN)
        result = graph.outcome(graph.send_goal(FollowJointTrajectory, ACTION, goal)).result
        assert result.error_code and "no state yet of panda_joint1" in result.error_string


def test_a_lost_wake_up_leaves_no_client_waiting(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CONFIG.parent / "test"), prepend=":")
    with Graph() as graph:
        graph.start("controller", module="support.deaf_controller", robot="panda", **PLAIN)
        goal = FollowJointTrajectory.Goal(trajectory=trajectory_to(NAMES, (1.0, HOME)))
        result = graph.outcome(graph.send_goal(FollowJointTrajectory, ACTION, goal)).result
        assert "has not started" in result.error_string
        assert graph.set_parameters("controller", state_timeout=0.2).successful
