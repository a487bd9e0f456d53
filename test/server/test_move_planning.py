"""The planner behind move_to_pose, without ROS."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.collision import CollisionScene, Sphere
from robot_mechanics.errors import InputError
from robot_mechanics.ik import Goal, IKStatus, Posture
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.runtime.planning import TIMINGS, Planner, Request
from support.robots import random_configuration

PANDA = Robot.bundled("panda")
HOME = PANDA.fk(PANDA.home)
PATIENT = {"timeout": 10.0}


def positions(plan, count=400):
    trajectory = plan.trajectory
    return trajectory.sample(np.linspace(0.0, trajectory.duration, count), order=0)[:, 0]


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_accepted_plans_arrive_and_are_free_at_every_sample(name):
    robot, rng = Robot.bundled(name), np.random.default_rng(1)
    scene = CollisionScene(robot)
    for side in (-0.6, 0.6):
        turned = robot.home + side * np.eye(robot.dof)[0]
        scene.add(f"ball at {side}", Sphere(0.08), robot.fk(turned))
    assert scene.colliding_pair(robot.home) is None
    planner, statuses = Planner(robot, scene, PATIENT), set()
    for q in random_configuration(robot, rng, 12):
        if scene.colliding_pair(q):
            continue
        plan = planner.plan(Request([Goal(robot.fk(q))]), robot.home)
        statuses.add(plan.status)
        if plan.success:
            path = positions(plan)
            assert path[0] == pytest.approx(robot.home)
            assert robot.fk(path[-1]) == pytest.approx(robot.fk(q), abs=2e-5)
            assert not any(map(scene.colliding_pair, path))
        else:
            assert plan.trajectory is None
    assert statuses == {IKStatus.SOLVED, IKStatus.COLLISION}


@pytest.mark.parametrize("timing", TIMINGS)
def test_a_line_stays_straight_and_a_swing_holds_the_tool_once_timed(timing):
    planner = Planner(PANDA, None, PATIENT, timing)
    line = Request([Goal(from_xyz_rpy([0.0, 0.3, 0.0]) @ HOME)], straight_line=True)
    points = np.array([PANDA.fk(q)[:3, 3] for q in positions(planner.plan(line, PANDA.home))])
    assert np.abs(points - HOME[:3, 3])[:, [0, 2]].max() < 1e-4

    swing = Request([Goal(HOME)], [Posture({"panda_joint1": 0.8})], straight_line=True)
    path = positions(planner.plan(swing, PANDA.home))
    assert path[-1, 0] == pytest.approx(0.8, abs=0.01)
    assert max(np.abs(PANDA.fk(q) - HOME).max() for q in path) < 2e-4


def test_a_later_check_ignores_the_part_already_travelled():
    planner = Planner(PANDA, CollisionScene(PANDA), PATIENT)
    request = Request([Goal(from_xyz_rpy([0.0, 0.45, 0.0]) @ HOME)])
    plan = planner.plan(request, PANDA.home)
    planner.scene.add("mug", Sphere(0.01), HOME)
    assert "mug" in planner.checked(request, plan).message
    assert planner.checked(request, plan, since=0.8 * plan.trajectory.duration).success


def test_a_line_cannot_change_branch():
    with pytest.raises(InputError, match="branch"):
        Planner(PANDA).plan(Request([Goal(HOME)], branch=2, straight_line=True), PANDA.home)
