"""Baxter's two arms under one controller. coal judges what MuJoCo's arms did."""

import numpy as np
import pytest

from robot_mechanics import InputError
from robot_mechanics.collision import Box
from robot_mechanics.ik import Goal
from robot_mechanics.model.description import Inertial
from robot_mechanics.motion import point_to_point
from robot_mechanics.runtime.cell.endings import Status
from robot_mechanics.runtime.cell.merging import embedded, merged
from robot_mechanics.runtime.goals import GoalRefusedError
from robot_mechanics.runtime.planning import Request
from robot_mechanics.runtime.steps import Attach, Line, ToJoints
from support.cell_work import ARMS, TwoArms

LEFT, RIGHT = ARMS


@pytest.fixture(scope="module")
def baxter(data_dir):
    return TwoArms(data_dir)


def swung(baxter, left, right):
    """Positive angles bring the arms inwards."""
    return np.array(
        [{"left_s0": -left, "right_s0": right}.get(x, 0.0) for x in baxter.robot.joint_names]
    ) + np.tile([0, -0.3, 0, 0.8, 0, 0.3, 0], 2)


def start_both(baxter, cell, goal, speed_scale=0.3):
    steps = ([ToJoints(goal[joints])] for joints in baxter.joints)
    return [cell.start(each, tip, speed_scale) for each, tip in zip(steps, ARMS)]


@pytest.mark.once
@pytest.mark.parametrize("seed", range(3))
def test_goals_in_one_space_are_reached_without_contact(baxter, seed):
    pair = baxter.pair(seed)
    assert [job.status for job in pair.jobs] == 2 * [Status.SUCCEEDED] and pair.contact is None


@pytest.mark.once
def test_arms_that_are_not_in_each_others_way_move_at_once(baxter):
    cell, goal = baxter.cell(swung(baxter, 0, 0)), swung(baxter, -0.8, -0.8)
    jobs = start_both(baxter, cell, goal)
    cell.finish()
    assert [job.status for job in jobs] == 2 * [Status.SUCCEEDED] and baxter.together(cell) > 1.0
    assert cell.q == pytest.approx(goal, abs=2e-3)


def test_an_arm_waits_for_the_other_to_leave_its_goal(baxter):
    cell, goal = baxter.cell(swung(baxter, 0, 1.05)), swung(baxter, 1.05, 0)
    assert baxter.scene.colliding_pair(swung(baxter, 1.05, 1.05))
    alone = cell.run([ToJoints(goal[baxter.joints[0]])], group=LEFT)
    assert alone.status is Status.COLLISION and "right_" in alone.message
    jobs = start_both(baxter, cell, goal, 1.0)
    cell.finish()
    assert [job.status for job in jobs] == 2 * [Status.SUCCEEDED] and baxter.contact(cell) is None


@pytest.mark.once
@pytest.mark.parametrize("how", ["cancel", "pre-empt", "whole", "stop"])
def test_what_ends_one_arms_goal_ends_the_others_only_if_it_must(baxter, how):
    start, goal = swung(baxter, 0, 0), swung(baxter, -0.8, -0.8)
    cell = baxter.cell(start)
    left, right = start_both(baxter, cell, goal)
    cell.advance(1.2)
    assert left.run is right.run is not None
    {
        "cancel": lambda: cell.cancelled.add(left),
        "pre-empt": lambda: cell.start([ToJoints(start[baxter.joints[0]])], LEFT),
        "whole": lambda: cell.start([ToJoints(start)]),
        "stop": cell.arm.stop,
    }[how]()
    cell.finish()
    cell.advance(0.5)
    assert (left.status, right.status) == {
        "cancel": (Status.CANCELED, Status.SUCCEEDED),
        "pre-empt": (Status.PREEMPTED, Status.SUCCEEDED),
        "whole": (Status.PREEMPTED, Status.PREEMPTED),
        "stop": (Status.CONTROLLER_FAILED, Status.CONTROLLER_FAILED),
    }[how]
    arrived = [np.abs(cell.q - goal)[joints].max() < 2e-3 for joints in baxter.joints]
    assert (
        arrived == [False, right.status is Status.SUCCEEDED] and np.abs(cell.plant.v).max() < 0.01
    )


def test_each_arm_has_its_own_tool_and_load(baxter):
    robot, cell = baxter.robot, baxter.cell(swung(baxter, 0, 0))
    scene, poses = cell.scene.copy(), [robot.fk(cell.q, tip) for tip in ARMS]
    scene.add("brick", Box([0.02] * 3), poses[1], mass=1.5, touching=robot.link_names)
    cell.station.layout = cell.station.layout.with_scene(scene)
    for pose in poses:
        pose[2, 3] += 0.1
    jobs = [cell.start([Attach("brick"), Line(poses[1])], RIGHT)]
    jobs.append(cell.start_move(Request([Goal(poses[0], frame=LEFT)], straight_line=True), LEFT))
    cell.finish(until=lambda: cell.scene.attached)
    cell.plant.robot.set_payload(1.5, frame=RIGHT)
    cell.plant._build()
    cell.finish()
    assert [job.status for job in jobs] == 2 * [Status.SUCCEEDED], [job.message for job in jobs]
    assert cell.scene.attached == {"brick": RIGHT}


def test_each_arm_has_its_own_payload(baxter):
    cell, goal = baxter.cell(swung(baxter, 0, 0)), swung(baxter, -0.2, -0.2)
    payload = Inertial(1.5, np.array([0.0, 0.02, 0.05]), np.zeros((3, 3)))
    cell.plant.robot.set_payload(payload.mass, payload.com, frame=RIGHT)
    cell.plant._build()
    for group, mass in ((LEFT, 3.0), (RIGHT, payload.mass), (LEFT, 0.0)):
        cell.arm.set_payload(mass, payload.com, group=group)
    cell.station.layout = layout = cell.station.layout.with_payload(payload, RIGHT)
    cell.advance(0.6)
    assert cell.run([ToJoints(goal)]).status is Status.SUCCEEDED
    expected = cell.plant.robot.gravity_torque(goal)
    assert layout.whole.robot.gravity_torque(goal) == pytest.approx(expected)
    with pytest.raises(InputError, match="left_gripper, right_gripper"):
        cell.arm.set_payload(1.0, group="third")


def test_both_tools_are_streamed_at_once_and_kept_apart(baxter):
    robot, cell = baxter.robot, baxter.cell(swung(baxter, 0.6, 0.6))
    cell.arm.configure(scene=baxter.scene)
    before = np.array([robot.fk(cell.q, tip)[:3, 3] for tip in ARMS])
    for k in range(200):
        for tip, side in zip(ARMS, (1, -1)):
            cell.arm.target_twist([0, -0.15 * side, 0, 0, 0, 0], group=tip)
        cell.advance(0.02)
        if k == 40:
            moved = np.array([robot.fk(cell.q, tip)[:3, 3] for tip in ARMS]) - before
            assert moved == pytest.approx(np.array([[0, -0.11, 0], [0, 0.11, 0]]), abs=0.015)
    assert "kept clear" in " ".join(cell.arm.warnings)
    cell.advance(1.0)
    assert baxter.contact(cell) is None and cell.arm.mode == "holding"
    with pytest.raises(InputError, match="left_gripper, right_gripper"):
        cell.arm.target_twist(np.zeros(6), group="third")


def test_the_second_tool_is_a_spring_too(baxter):
    stiffness = {"cartesian_impedance.stiffness": [500, 500, 500, 20, 20, 20]}
    cell = baxter.cell(swung(baxter, 0, 0), controller={"law": "cartesian_impedance", **stiffness})
    before = np.array([baxter.robot.fk(cell.q, tip)[:3, 3] for tip in ARMS])
    for _ in range(75):
        cell.arm.target_wrench([0, 0, 10, 0, 0, 0], group=RIGHT)
        cell.advance(0.02)
    moved = np.array([baxter.robot.fk(cell.q, tip)[:3, 3] for tip in ARMS]) - before
    assert moved == pytest.approx(np.array([[0, 0, 0], [0, 0, 10 / 500]]), abs=1e-3)


def test_an_amendment_that_comes_too_late_changes_nothing(baxter):
    start, goal, (left, right) = swung(baxter, 0, 0), swung(baxter, -0.5, -0.5), baxter.joints
    cell, whole = baxter.cell(start), point_to_point(baxter.robot, start, goal, speed_scale=0.5)
    own = [type(whole)(whole._breaks, whole._coefficients[:, :, x]) for x in (left, right)]
    first, controller = embedded(own[0], left, start), cell.arm._controller
    cell.arm.follow(first)
    cell.advance(0.6)
    late = controller.follower.prepare_trajectory(merged(first, own[1], right, 0.4))
    with pytest.raises(GoalRefusedError, match="differs"):
        controller.amend(late)
    cell.advance(first.duration)
    assert cell.q == pytest.approx(np.where(left, goal, start), abs=1e-3)


@pytest.mark.once
@pytest.mark.parametrize("seed", range(2))
def test_in_a_storm_of_goals_and_cancels_the_arms_never_meet(baxter, seed):
    rng, jobs = np.random.default_rng(seed), []
    cell = baxter.cell(baxter.posture(rng))
    for arm in rng.integers(2, size=6):
        jobs.append(cell.start([ToJoints(baxter.posture(rng)[baxter.joints[arm]])], ARMS[arm]))
        cell.advance(rng.uniform(0.0, 0.7))
        if rng.random() < 0.3:
            cell.cancelled.add(jobs[rng.integers(len(jobs))])
    cell.finish()
    cell.advance(0.6)
    assert {job.status.name for job in jobs} <= {"SUCCEEDED", "PREEMPTED", "CANCELED", "COLLISION"}
    assert baxter.contact(cell) is None and np.abs(cell.plant.v).max() < 0.01
