"""move_to_pose with the controller and the simulator, judged by the simulator's joint states."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby

import numpy as np
import pytest

pytest.importorskip("rclpy")

from action_msgs.msg import GoalStatus
from robot_mechanics_interfaces.msg import ControllerState
from std_srvs.srv import Trigger

from robot_mechanics import RobotMechanicsError
from robot_mechanics.collision import Box, CollisionScene
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.ros.conversions import joint_state_message, seconds
from support.contacts import Judge, densely
from support.moves import HOME, PANDA, Arm, Result, beside_home
from support.ros import COARSE, TIMEOUT, Graph

pytestmark = pytest.mark.ros


@pytest.fixture(scope="module")
def running_arm():
    with Graph() as graph:
        graph.start_arm("panda", state_timeout=60.0, timeout=10.0)
        yield Arm(graph)


@pytest.fixture
def arm(running_arm):
    running_arm.obstacles(clear=True)
    running_arm.arrive(HOME, posture=joint_state_message(PANDA.joint_names, PANDA.home))
    return running_arm


def test_the_measured_pose_arrives_and_feedback_follows_it(arm):
    target, seen = beside_home(0.1, 0.2, -0.1) @ from_xyz_rpy(rpy=[0.3, 0.2, 0.5]), []
    result = arm.arrive(target, seen.append, speed_scale=0.5)
    assert arm.pose()[:3, 3] == pytest.approx(target[:3, 3], abs=1e-4)
    assert arm.pose() == pytest.approx(target, abs=1e-3)
    assert 0.0 < result.position_error < 1e-4 and result.reachable_fraction == 1.0
    moving = [each for each in seen if each.phase == "moving"]
    assert [each.progress for each in moving] == sorted(each.progress for each in moving)
    assert moving[0].position_error > 0.2 and moving[-1].position_error < 0.1


def test_a_goal_in_the_tool_frame_is_relative(arm):
    step = from_xyz_rpy([0.0, 0.0, 0.05])
    arm.arrive(step, frame="panda_link8")
    assert arm.pose() == pytest.approx(HOME @ step, abs=1e-3)


@pytest.mark.once
def test_a_straight_line_is_straight(arm):
    seen = []
    arm.arrive(beside_home(y=0.35), seen.append, straight_line=True, speed_scale=0.5)
    points = np.array([[(p := each.pose.pose.position).x, p.y, p.z] for each in seen])
    assert ((points[:, 1] > 0.05) & (points[:, 1] < 0.3)).any()
    assert np.abs(points - HOME[:3, 3])[:, [0, 2]].max() < 3e-4


@pytest.mark.once
def test_a_blocked_line_says_how_far_it_gets_and_nothing_moves(arm):
    result = arm.move(beside_home(x=1.0), straight_line=True)
    assert result.status in (Result.SINGULAR, Result.JOINT_LIMITS, Result.UNREACHABLE)
    reached = PANDA.fk(result.solution.position)
    assert 0.2 < result.reachable_fraction < 0.6
    assert reached == pytest.approx(beside_home(x=result.reachable_fraction), abs=1e-3)
    assert arm.pose() == pytest.approx(HOME, abs=1e-3)


def test_plan_only_stays_still_and_the_speed_scale_stretches_time(arm):
    def duration(scale):
        plan = arm.arrive(beside_home(y=0.3), plan_only=True, speed_scale=scale).trajectory
        assert PANDA.fk(plan.points[-1].positions) == pytest.approx(beside_home(y=0.3), abs=2e-5)
        return seconds(plan.points[-1].time_from_start)

    assert duration(0.25) == pytest.approx(4.0 * duration(1.0), rel=0.02)
    assert arm.pose() == pytest.approx(HOME, abs=1e-3)
    assert "speed_scale" in arm.move(HOME, speed_scale=1.5).message


@pytest.mark.parametrize("straight_line", [False, True])
def test_a_path_through_an_obstacle_is_refused_naming_the_pair(arm, straight_line):
    arm.add_box("screen", beside_home(y=0.2))
    result = arm.move(beside_home(y=0.4), straight_line=straight_line)
    assert result.status == Result.COLLISION
    assert "screen" in result.message and "panda_link" in result.message
    assert 0.1 < result.reachable_fraction < 0.5
    assert arm.pose() == pytest.approx(HOME, abs=1e-3)


@pytest.mark.once
def test_an_obstacle_put_in_the_way_stops_a_move(arm):
    handle = arm.start_slow_move()
    arm.add_box("crate", beside_home(y=0.4))
    result = arm.graph.outcome(handle).result
    assert result.status == Result.COLLISION and "crate" in result.message
    arm.assert_stops_short()


def assert_clear_of_box(rows, pose):
    scene = CollisionScene(PANDA, margin=0.005)
    scene.add("box", Box([0.1, 0.01, 0.1]), pose)
    assert Judge(scene).first_collision(densely(rows)) is None


@pytest.mark.once
def test_a_detour_goes_around_and_keeps_the_tool_upright(arm):
    arm.add_box("screen", beside_home(y=0.2))
    assert "detour" in arm.move(beside_home(y=0.4)).message
    assert arm.move(HOME, detour=True, straight_line=True).status == Result.INVALID_GOAL
    assert "radians" in arm.move(HOME, max_tilt=10.0).message
    result, rows = arm.watch(arm.send(beside_home(y=0.4), max_tilt=0.1, speed_scale=0.5))
    assert result.status == Result.SUCCEEDED, result.message
    assert_clear_of_box(rows, beside_home(y=0.2))
    assert min(PANDA.fk(q)[:3, 2] @ HOME[:3, 2] for q in rows) > np.cos(0.102)
    back = arm.command(0, -0.4, 0, "--relative", "--detour")
    assert back.wait(TIMEOUT) == 0, back.communicate()
    assert arm.pose() == pytest.approx(HOME, abs=2e-3)


@pytest.mark.once
def test_a_detour_stops_for_a_new_obstacle_and_goes_on(arm):
    seen, target, screen = [], beside_home(y=0.55), beside_home(x=0.03, y=0.38)
    handle = arm.send(target, seen.append, speed_scale=0.1, detour=True)
    arm.graph.wait_for(lambda: seen and seen[-1].progress > 0.05)
    arm.add_box("screen", screen)
    result, rows = arm.watch(handle)
    assert result.status == Result.SUCCEEDED, result.message
    phases = [phase for phase, _ in groupby(each.phase for each in seen)]
    assert phases[-5:] == ["moving", "stopping", "planning", "moving", "settling"]
    assert_clear_of_box(rows, screen)
    assert arm.pose() == pytest.approx(target, abs=1e-3)


@pytest.mark.once
def test_a_detour_ends_if_its_goal_gets_covered(arm):
    seen = []
    handle = arm.send(beside_home(y=0.4), seen.append, speed_scale=0.03, detour=True)
    arm.graph.wait_for(lambda: seen and seen[-1].phase == "moving")
    arm.add_box("crate", beside_home(y=0.4))
    result = arm.graph.outcome(handle).result
    assert result.status == Result.COLLISION and "crate" in result.message
    arm.assert_stops_short()


def test_cancel_stops_the_arm(arm):
    handle = arm.start_slow_move()
    handle.cancel_goal_async()
    outcome = arm.graph.outcome(handle)
    assert (outcome.status, outcome.result.status) == (GoalStatus.STATUS_CANCELED, Result.CANCELED)
    assert outcome.result.position_error > 0.1
    arm.assert_stops_short()


def test_a_new_goal_preempts_but_a_bad_or_planned_one_does_not(arm):
    handle = arm.start_slow_move()
    assert arm.move(HOME, frame="moon").status == Result.INVALID_GOAL
    arm.arrive(HOME, plan_only=True)
    assert handle.status == GoalStatus.STATUS_EXECUTING
    arm.arrive(beside_home(y=-0.1))
    assert arm.graph.outcome(handle).result.status == Result.PREEMPTED
    assert arm.pose() == pytest.approx(beside_home(y=-0.1), abs=1e-3)


def test_in_a_storm_each_goal_ends_once_and_the_last_one_wins(arm):
    rng, handles = np.random.default_rng(0), []
    for _ in range(40):
        handles.append(arm.send(beside_home(*rng.uniform(-0.05, 0.05, 3))))
        arm.graph.spin(rng.choice([0.0, 0.02, 0.25]))
        if rng.random() < 0.4:
            handles[-1].cancel_goal_async()
    arm.arrive(beside_home(z=0.05))
    endings = {(end.status, end.result.status) for end in map(arm.graph.outcome, handles)}
    endings.discard((GoalStatus.STATUS_SUCCEEDED, Result.SUCCEEDED))
    assert endings == {
        (GoalStatus.STATUS_CANCELED, Result.CANCELED),
        (GoalStatus.STATUS_ABORTED, Result.PREEMPTED),
    }
    assert arm.pose() == pytest.approx(beside_home(z=0.05), abs=1e-3)


def test_of_many_moves_at_once_each_ends_and_one_arrives(arm):
    targets = [beside_home(y=0.1 + 0.005 * k) for k in range(32)]
    with ArmClient(arm.graph.namespace, timeout=TIMEOUT) as client, ThreadPoolExecutor(32) as pool:
        results = list(pool.map(partial(client.move_to_pose, speed_scale=0.3), targets))
    assert {each.status for each in results} == {Result.SUCCEEDED, Result.PREEMPTED}
    arrived = [pose for pose, each in zip(targets, results) if each.status == Result.SUCCEEDED]
    assert any(np.allclose(arm.pose(), pose, atol=1e-3) for pose in arrived)


def test_a_call_that_fails_in_mid_move_returns_and_stops_the_arm(arm):
    server = next(each for each in arm.graph.processes if each.name == "ik_server")
    slow = {"speed_scale": 0.01, "straight_line": True}

    def fail(feedback):
        if feedback.phase == "moving":
            raise KeyError("mine")

    def freeze(feedback):
        if feedback.phase == "moving" and not frozen:
            frozen.append(server.send_signal(signal.SIGSTOP))

    frozen = []
    with ArmClient(arm.graph.namespace, timeout=TIMEOUT) as client:
        with pytest.raises(KeyError, match="mine"):
            client.move_to_pose(beside_home(y=0.4), feedback=fail, **slow)
        arm.assert_stops_short()
        hasty = ArmClient(node=client.node, timeout=3.0)
        try:
            with pytest.raises(RobotMechanicsError, match="no answer"):
                hasty.move_to_pose(beside_home(y=0.4), feedback=freeze, **slow)
        finally:
            server.send_signal(signal.SIGCONT)
        modes = arm.graph.listen(ControllerState, "controller/state")
        arm.graph.wait_for(lambda: modes and modes[-1].mode == "holding")
    assert frozen
    arm.assert_stops_short()


def test_a_cancel_also_ends_a_move_that_waits_for_a_frozen_server(arm):
    server = next(each for each in arm.graph.processes if each.name == "ik_server")
    with ArmClient(arm.graph.namespace, timeout=TIMEOUT) as client, ThreadPoolExecutor() as pool:
        client.move_to_pose(HOME)
        client.cancel()
        server.send_signal(signal.SIGSTOP)
        arm.graph.spin(1.0)
        moving = pool.submit(client.move_to_pose, beside_home(y=0.4), speed_scale=0.03)
        arm.graph.spin(0.3)
        pool.submit(client.cancel)
        arm.graph.spin(0.3)
        server.send_signal(signal.SIGCONT)
        assert moving.result().status == Result.CANCELED
    arm.assert_stops_short()


def test_a_stopped_controller_fails_the_move_with_its_reason(arm):
    handle = arm.start_slow_move()
    arm.graph.call(Trigger, "controller/stop")
    result = arm.graph.outcome(handle).result
    arm.assert_stops_short()
    arm.graph.wait_for(lambda: arm.graph.call(Trigger, "controller/reset").success)
    assert result.status == Result.CONTROLLER_FAILED and "stop" in result.message


@pytest.mark.once
def test_an_arm_that_is_pushed_aside_does_not_count_as_arrived(arm):
    arm.graph.set_parameters("ik_server", settle_timeout=1.5)
    arm.graph.set_parameters("simulator", wrench=[0.0, 3.0, 0.0, 0.0, 0.0, 0.0])
    result = arm.move(beside_home(z=0.02))
    arm.graph.set_parameters("simulator", wrench=6 * [0.0])
    arm.graph.set_parameters("ik_server", settle_timeout=5.0)
    assert result.status == Result.NOT_ARRIVED, result.message
    assert result.position_error > 1e-4


@pytest.mark.once
def test_the_move_command_reports_by_exit_status(arm):
    def run(*words):
        process = arm.command(*words)
        return (*process.communicate(timeout=TIMEOUT), process.returncode)

    output, progress, status = run(0, -0.1, 0, "--relative", "--speed-scale", 0.3, "--json")
    assert status == 0 and json.loads(output)["status"] == "succeeded" and "moving" in progress
    assert arm.pose() == pytest.approx(beside_home(y=-0.1), abs=1e-3)
    output, _, status = run(3, 0, 0, "--rpy", 0, 0, 0)
    assert status == 1 and output.startswith(("unreachable", "joint_limits"))
    _, complaint, status = run(0.4, 0, 0.4, "--posture", "knee=1")
    assert status == 2 and "unknown joint 'knee'" in complaint


def test_ctrl_c_in_the_move_command_stops_the_arm(arm):
    process = arm.command(0, 0.4, 0, "--relative", "--speed-scale", 0.03)
    said = []
    while "moving" not in (line := process.stderr.readline()):
        said.append(line)
        assert line, said
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 130
    arm.assert_stops_short()


def test_any_action_name_serves_and_lost_parts_end_the_move():
    with Graph() as graph:
        arm = Arm(graph)
        action = f"{graph.namespace}/elsewhere/follow_joint_trajectory"
        options = {"robot": "panda", "state_timeout": 60.0, "timeout": 10.0}
        graph.start("simulator", wait=False, robot="panda", lockstep=True, **COARSE)
        server = graph.start("ik_server", trajectory_action=action, **options)
        arm.state()
        result = arm.move(HOME)
        assert result.status == Result.NOT_READY and action in result.message

        adds = {"robot_adds_gravity": False, "robot_adds_friction": False, "state_timeout": 0.0}
        graph.start("controller", remap={"__node": "elsewhere"}, robot="panda", **adds)
        handle = arm.start_slow_move()
        ending = handle.get_result_async()
        graph.spin(0.2)
        assert server.stop() == 0
        assert "shutting down" in graph.result(ending).result.message
        arm.assert_stops_short()
