"""run_sequence through ArmClient, with the controller and MuJoCo in processes of their own."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("rclpy")

from robot_mechanics_interfaces.action import RunSequence
from robot_mechanics_interfaces.msg import ControllerState, Step
from visualization_msgs.msg import MarkerArray

from robot_mechanics import InputError
from robot_mechanics.collision import Box
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.ros import ArmClient, qos
from robot_mechanics.ros.bringup import simulated_arm
from robot_mechanics.ros.conversions import pose_matrix, xyz
from robot_mechanics.ros.steps import read_step, step_message
from robot_mechanics.runtime import steps
from support.cell_work import ARMS, HAND, MASS, PICK, PICK_AND_PLACE, PLACE, TwoArms, down
from support.cells import BAXTER_OVERLAPS, srdf_without
from support.ros import TIMEOUT, Graph

pytestmark = pytest.mark.ros

Result = RunSequence.Result


def test_every_kind_of_step_survives_its_message():
    poses = np.array([down(0.1, 0.2, 0.3), down(0.3, 0.2, 0.1)])
    for step in (
        *PICK_AND_PLACE,
        steps.ToJoints({"knee": 0.5}, blend=0.1),
        steps.ToJoints([1, 0], speed_scale=0.5),
        steps.ToPose(poses[0], max_tilt=0.1),
        steps.Arc([1, 2, 3], poses[1], angle=6.0, tool_speed=0.1, force=10),
        steps.Waypoints(poses, force=[1, 2, 3]),
        steps.Grasp("cup", 0.8, effort=5),
        steps.Attach("cup"),
        steps.Detach("cup"),
    ):
        read = read_step(step_message(step, ""), lambda pose, name: pose_matrix(pose.pose))
        assert type(read) is type(step)
        for name, value in vars(step).items():
            assert getattr(read, name) == pytest.approx(value, abs=1e-12)


def test_a_box_is_carried_across_a_restart_of_the_server(tmp_path):
    srdf = tmp_path / "arm.srdf"
    state = '<group_state name="aside" group="arm"><joint name="panda_joint1" value="0.2"/>'
    srdf.write_text(f'<robot name="panda">{state}</group_state></robot>')
    options = {"state_timeout": 60.0, "timeout": 10.0, "srdf": str(srdf)}
    options |= {"robot": "panda_hand", "postures.ready": HAND.home + 0.05}
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT) as arm:
        server = graph.start("ik_server", wait=False, **options)
        graph.start_plans(simulated_arm({"robot": "panda_hand"}, engine="mujoco")[2:])
        objects = graph.listen(MarkerArray, "simulator/objects", qos.LATCHED)
        arm.add_obstacle("table", Box([0.6, 1.2, 0.1]), from_xyz_rpy([0.55, 0, -0.05]))
        arm.add_obstacle("wall", Box([0.35, 0.02, 0.25]), from_xyz_rpy([0.55, 0, 0.125]))
        arm.add_obstacle("box", Box([0.04] * 3), from_xyz_rpy(PICK), mass=MASS)

        goal = RunSequence.Goal(steps=[Step(kind="attach", name="box"), Step(kind="line")])
        refusal = graph.outcome(graph.send_goal(RunSequence, "run_sequence", goal)).result
        assert (refusal.status, refusal.step, refusal.attached) == (Result.INVALID_GOAL, 2, [])
        with pytest.raises(InputError, match="not a step"):
            arm.run(["home"])

        seen = []
        result = arm.run(PICK_AND_PLACE[:5], feedback=seen.append)
        assert result.status == Result.SUCCEEDED, result.message  # so the weight is borne
        assert result.attached == ["box"] and (4, "gripping") in {(x.step, x.phase) for x in seen}

        server.stop(signal.SIGKILL)
        graph.start("ik_server", **options)
        with ArmClient(graph.namespace, timeout=TIMEOUT) as fresh:
            assert (fresh.attached_names(), fresh.obstacle_names()) == (["box"], ["table", "wall"])
            result = fresh.run([*PICK_AND_PLACE[5:-1], *map(steps.ToJoints, ("ready", "aside"))])
            assert result.status == Result.SUCCEEDED and not result.attached, result.message
            assert fresh.joint_state().q == pytest.approx([0.2, *HAND.home[1:] + 0.05], abs=1e-3)
            graph.spin(0.2)
            assert xyz(objects[-1].markers[-1].pose.position) == pytest.approx(PLACE, abs=3e-3)

            assert graph.set_parameters("simulator", **{"load.mass": 1.0}).successful
            fresh.set_payload(1.0)
            assert fresh.move_to_joints("home").status == Result.SUCCEEDED

            fresh.set_parameters("controller", {"law": "cartesian_impedance"})
            result = fresh.run([steps.Line(from_xyz_rpy([0.05, 0, 0]), force=40)], frame=HAND.tip)
            assert result.status == Result.NOT_ARRIVED and "nothing bears" in result.message


def test_two_arms_move_at_once_and_have_their_own_streams(data_dir, tmp_path):
    baxter, rows, srdf = TwoArms(data_dir), [], tmp_path / "baxter.srdf"
    srdf.write_text(srdf_without(baxter.robot, BAXTER_OVERLAPS))
    options = {"state_timeout": 60.0, "timeout": 10.0, "srdf": str(srdf)}
    shared = {"robot": str(data_dir / "urdf" / "baxter.urdf"), "tip": list(ARMS)}
    start, outwards = np.tile([0, -0.3, 0, 0.8, 0, 0.3, 0], 2), np.eye(14)[7] - np.eye(14)[0]
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT) as arm:
        graph.start_plans(simulated_arm(shared, start=list(start))[1:], ik_server=options)
        arm.listen(ControllerState, "controller/state", lambda state: rows.append(state.velocity))
        goal, slow = start + 0.8 * outwards, {"speed_scale": 0.15}
        pose = baxter.robot.fk(goal, ARMS[1])
        # On a busy machine the first plan, or discovery, can outlast the other arm's whole move.
        arm.move_to_pose(pose, group=ARMS[1], plan_only=True)
        graph.wait_for(lambda: rows)
        with ThreadPoolExecutor() as pool:
            left = pool.submit(arm.move_to_joints, goal[baxter.joints[0]], group=ARMS[0], **slow)
            right = pool.submit(arm.move_to_pose, pose, group=ARMS[1], **slow)
        for result in (left.result(), right.result()):
            assert result.status == Result.SUCCEEDED, result.message
        speeds = np.abs([row for row in rows if len(row)])
        assert np.all([speeds[:, x].max(axis=1) > 0.05 for x in baxter.joints], axis=0).any()

        arm.set_payload(0.5, group=ARMS[1])  # which is not there, so that this arm alone rises
        deadline = time.monotonic() + TIMEOUT
        while (errors := np.abs(arm.state().error))[baxter.joints[1]].max() < 2e-3:
            assert time.monotonic() < deadline
        assert errors[baxter.joints[0]].max() < 2e-4
        arm.set_payload(0.0, group=ARMS[1])

        before, deadline = arm.joint_state().q, time.monotonic() + TIMEOUT
        while baxter.robot.fk(arm.joint_state().q, ARMS[1])[2, 3] < pose[2, 3] + 0.02:
            arm.target_twist([0, 0, 0.1, 0, 0, 0], group=ARMS[1])
            assert time.monotonic() < deadline, arm.state().warnings
        assert (arm.joint_state().q - before)[baxter.joints[0]] == pytest.approx(0.0, abs=5e-3)
