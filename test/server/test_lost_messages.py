"""Requests that go to a server that has died, and answers that never arrive."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("rclpy")

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, GoalResponse
from robot_mechanics_interfaces.msg import ControllerState

from robot_mechanics import RobotMechanicsError
from robot_mechanics.collision import Sphere
from robot_mechanics.motion import point_to_point
from robot_mechanics.ros import ArmClient
from support.driver import PLAIN
from support.moves import HOME, PANDA, Arm, Result, beside_home
from support.ros import COARSE, TIMEOUT, Graph

pytestmark = pytest.mark.ros

CONTROLLER = {"robot": "panda", "state_timeout": 0.0, **PLAIN}


def test_requests_to_a_killed_server_reach_its_successor():
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
        calls = (
            lambda: arm.solve_ik(HOME),
            lambda: arm.add_obstacle("ball", Sphere(0.1), beside_home(x=2.0)),
            lambda: arm.set_parameters("ik_server", {"max_step": 0.123}),
            arm.cancel,
        )
        server = graph.start("ik_server", robot="panda")
        for call in calls:
            call()
        arm.clear_obstacles()
        server.stop(signal.SIGKILL)
        graph.spin(1.0)
        with ThreadPoolExecutor(len(calls)) as pool:
            answers = [pool.submit(call) for call in calls]
            graph.start("ik_server", robot="panda")
        solved, *_ = (each.result() for each in answers)
        assert PANDA.fk(solved.solution.position) == pytest.approx(HOME, abs=1e-4)
        assert arm.obstacle_names() == ["ball"]
        assert arm.get_parameter("ik_server", "max_step") == 0.123


def test_a_stop_for_a_killed_controller_reaches_its_successor():
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
        controller = graph.start("controller", **CONTROLLER)
        with pytest.raises(RobotMechanicsError, match="no state yet of panda_joint1"):
            arm.stop()
        controller.stop(signal.SIGKILL)
        with ThreadPoolExecutor() as pool:
            stopping = pool.submit(arm.stop)
            graph.start("controller", **CONTROLLER | {"robot": "ur5e"})
        assert "no state yet of shoulder_pan_joint" in str(stopping.exception())


def test_a_stop_that_got_no_answer_does_not_come_after_the_reset(monkeypatch):
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
        graph.start("simulator", wait=False, robot="panda", lockstep=True, **COARSE)
        controller = graph.start("controller", **CONTROLLER)
        states = graph.listen(ControllerState, "controller/state")
        graph.wait_for(lambda: states and states[-1].mode == "holding")
        arm.stop()
        arm.reset()
        controller.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor() as pool:
            try:
                with monkeypatch.context() as hasty, pytest.raises(RobotMechanicsError):
                    hasty.setattr(arm, "_timeout", 2.0)
                    arm.stop()
                resetting = pool.submit(arm.reset)
                graph.spin(0.3)
            finally:
                controller.send_signal(signal.SIGCONT)
        resetting.result()
        states.clear()
        graph.wait_for(lambda: len(states) > 50)
        assert states[-1].mode == "holding"


def test_a_reset_that_waits_does_not_undo_a_later_stop(monkeypatch):
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
        graph.start("controller", **CONTROLLER)

        def stop_meanwhile(_):
            with pytest.raises(RobotMechanicsError, match="no state yet"):
                arm.stop()

        monkeypatch.setattr(arm, "_await_copies", stop_meanwhile)
        with pytest.raises(RobotMechanicsError, match="another stop"):
            arm.reset()


def test_a_move_that_the_controller_never_confirms_arrives_or_can_be_cancelled():
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT / 4) as client:
        arm, seen = Arm(graph), []
        graph.start("simulator", wait=False, robot="panda", lockstep=True, **COARSE)
        graph.start("controller", wait=False, module="support.mute_controller", **CONTROLLER)
        graph.start("ik_server", robot="panda", state_timeout=60.0, timeout=10.0)
        graph.wait_until_ready()
        arm.state()
        with ThreadPoolExecutor() as pool:
            slow = {"speed_scale": 0.03, "straight_line": True, "feedback": seen.append}
            moving = pool.submit(client.move_to_pose, beside_home(y=0.4), **slow)
            graph.wait_for(lambda: moving.done() or (seen and seen[-1].position_error < 0.398))
            client.cancel()
        assert moving.result().status == Result.CANCELED, moving.result().message
        arm.assert_stops_short()
        result = client.move_to_pose(HOME)
        assert result.status == Result.SUCCEEDED, result.message
        assert arm.pose() == pytest.approx(HOME, abs=1e-3)


def test_a_rejection_is_called_one():
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
        reject = {"goal_callback": lambda _: GoalResponse.REJECT}
        server = ActionServer(graph.node, FollowJointTrajectory, "picky", print, **reject)
        way = point_to_point(PANDA, PANDA.home, PANDA.home + 0.1)
        with ThreadPoolExecutor() as pool:
            following = pool.submit(arm.follow, way, PANDA.joint_names, action="picky")
            with pytest.raises(RobotMechanicsError, match="picky rejected"):
                graph.result(following)
        server.destroy()
