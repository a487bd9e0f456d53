"""Secondary tasks and collisions. The optima come from SciPy's constrained minimiser."""

from functools import partial

import numpy as np
import pinocchio as pin
import pytest
from scipy.optimize import minimize

from robot_mechanics import InputError, Robot
from robot_mechanics.collision import Box, CollisionScene, Sphere
from robot_mechanics.ik import (
    AvoidLimits,
    AvoidObstacles,
    Goal,
    IKSolver,
    IKStatus,
    Manipulability,
    Posture,
    Task,
)
from robot_mechanics.kinematics import manipulability
from robot_mechanics.model.transforms import from_xyz_rpy
from support.ik import reachable_poses, solves
from support.robots import random_configuration

PANDA = Robot.bundled("panda")
HOME = PANDA.fk(PANDA.home)
SOLVER = IKSolver(PANDA, timeout=60.0)


class ElbowSide(Task):
    def __init__(self, y):
        self.y = y

    def residual(self, robot, q):
        return robot.fk(q, "panda_link4")[1, 3] - self.y, robot.jacobian(q, "panda_link4")[1]


def twist_from(pose, q):
    return pin.log6(np.linalg.inv(pose) @ PANDA.fk(q)).vector


def least_nearby(cost, q, measure):
    """The local minimum of the cost around q, with `measure` kept as it is there."""
    kept = {"type": "eq", "fun": lambda x: measure(x) - measure(q)}
    bounds = list(zip(PANDA.limits.lower, PANDA.limits.upper))
    return minimize(cost, q, method="SLSQP", bounds=bounds, constraints=kept, tol=1e-12).fun


def test_the_posture_is_found_from_a_seed_that_is_off():
    Q, poses = reachable_poses(PANDA, 2000)
    seeds = Q + np.random.default_rng(1).choice([-0.15, 0.15], Q.shape)
    found = [SOLVER.solve(pose, seed, posture=q).q for q, pose, seed in zip(Q, poses, seeds)]
    assert all(solves(PANDA, q, pose) for q, pose in zip(found, poses))
    assert np.mean(np.abs(found - Q).max(axis=1) < 0.01) >= 0.95


WEIGHTS = np.array([5, 1, 0, 2, 1, 0.5, 1])


def limit_cost(q):
    share = (q - PANDA.limits.lower) / (PANDA.limits.upper - PANDA.limits.lower)
    return np.sum(np.maximum(np.abs(share - 0.5) - 0.1, 0) ** 2)


@pytest.mark.parametrize(
    ("task", "cost"),
    [
        (Posture(PANDA.home, WEIGHTS), lambda q: WEIGHTS @ (q - PANDA.home) ** 2),
        (AvoidLimits(0.4), limit_cost),
        (Manipulability(), lambda q: -manipulability(PANDA, q)),
        (ElbowSide(0.9), lambda q: (PANDA.fk(q, "panda_link4")[1, 3] - 0.9) ** 2),
    ],
    ids=["posture", "limits", "manipulability", "custom"],
)
def test_a_task_reaches_its_optimum_at_no_cost_to_the_pose(task, cost):
    gains, gaps = [], []
    for q, pose in zip(*reachable_poses(PANDA, 12, seed=2)):
        result = SOLVER.solve(pose, q, tasks=[task])
        assert result.success and solves(PANDA, result.q, pose)
        gains.append(cost(q) - cost(result.q))
        gaps.append(cost(result.q) - least_nearby(cost, result.q, partial(twist_from, pose)))
    assert min(gains) >= 0 and max(gains) > 0.005
    assert max(gaps) < 1e-4


def test_a_task_goes_all_the_way_when_many_joints_must_move_alike():
    class Towards(Task):
        def residual(self, robot, q):
            return q - (PANDA.home + 1.2), np.eye(7)

    shoulder = Goal.position([0, 0, 0.333], frame="panda_link1")  # true of every q
    q = SOLVER.solve(shoulder, PANDA.home, tasks=[Towards()]).q
    assert q == pytest.approx(PANDA.home + 1.2, abs=1e-4)


def test_earlier_tasks_win_and_later_ones_take_what_is_left():
    goal, swing, side = Goal(HOME), Posture({"panda_joint1": -0.5}), ElbowSide(0.1)
    q = SOLVER.solve(goal, PANDA.home, tasks=[swing, side]).q
    assert q[0] == pytest.approx(-0.5, abs=1e-3)
    q = SOLVER.solve(goal, PANDA.home, tasks=[side, swing]).q
    assert side.residual(PANDA, q)[0] == pytest.approx(0, abs=1e-4)

    point = Goal.position(HOME[:3, 3])
    before = SOLVER.solve(point, PANDA.home, tasks=[side, swing]).q
    q = SOLVER.solve(point, PANDA.home, tasks=[side, swing, Manipulability()]).q
    assert side.residual(PANDA, q)[0] == pytest.approx(0, abs=1e-4)
    assert q[0] == pytest.approx(-0.5, abs=1e-4)

    def earlier(x):
        return np.array([*PANDA.fk(x)[:3, 3], side.residual(PANDA, x)[0], x[0]])

    best = -least_nearby(lambda x: -manipulability(PANDA, x), before, earlier)
    assert manipulability(PANDA, before) + 1e-4 < best < manipulability(PANDA, q) + 1e-6
    assert PANDA.fk(q)[:3, 3] == pytest.approx(HOME[:3, 3], abs=1e-5)


def test_a_satisfied_limit_task_leaves_freedom_only_up_to_its_margin():
    tasks = [AvoidLimits(0.15), Posture({"panda_joint7": 2.8})]
    q = SOLVER.solve(Goal.position(HOME[:3, 3]), PANDA.home, tasks=tasks).q
    assert q[6] == pytest.approx(2.8973 * 0.7, abs=1e-3)


def test_a_task_with_the_wrong_shape_is_named():
    class Broken(Task):
        def residual(self, robot, q):
            return np.zeros(2), np.zeros((2, 3))

    with pytest.raises(InputError, match=r"Broken.residual.*\(m, 7\)"):
        SOLVER.solve(HOME, tasks=[Broken()])
    with pytest.raises(InputError, match="scene"):
        SOLVER.solve(HOME, tasks=[AvoidObstacles()])


def beside_the_elbow(gap):
    scene = CollisionScene(PANDA)
    centre = PANDA.fk(PANDA.home, "panda_link4")[:3, 3] + [0, gap, 0]
    scene.add("lamp", Sphere(0.06), from_xyz_rpy(centre))
    return scene


def test_the_elbow_swings_clear_of_an_obstacle():
    scene = beside_the_elbow(0.1)
    assert scene.colliding_pair(PANDA.home)
    ik = IKSolver(PANDA, scene=scene, timeout=60.0)
    result = ik.solve(HOME, PANDA.home, posture=PANDA.home)
    assert solves(PANDA, result.q, HOME) and scene.colliding_pair(result.q) is None
    assert result.attempts == 1

    def lamp_distance(q):
        return scene.clearances(q, 1.0)[0].min()

    roomy = ik.solve(HOME, PANDA.home, tasks=[AvoidObstacles(0.05)])
    assert solves(PANDA, roomy.q, HOME)
    assert lamp_distance(result.q) < 0.005 < 0.02 < lamp_distance(roomy.q)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_solutions_among_obstacles_are_free(name):
    robot = Robot.bundled(name)
    scene = CollisionScene(robot)
    scene.add("table", Box([2, 2, 0.1]), from_xyz_rpy([0, 0, -0.06]))
    scene.add("post", Box([0.1, 0.1, 1]), from_xyz_rpy([0.35, 0.2, 0.5]))
    Q = random_configuration(robot, np.random.default_rng(3), 150)
    poses = np.array([robot.fk(q) for q in Q if scene.colliding_pair(q) is None])
    blind = IKSolver(robot).solve_batch(poses)
    assert sum(scene.colliding_pair(q) is not None for q in blind.q) > 3
    ik = IKSolver(robot, scene=scene, timeout=60.0)
    for found in (ik.solve_batch(poses).q, [ik.solve(pose).q for pose in poses]):
        for q, pose in zip(found, poses):
            assert solves(robot, q, pose) and scene.colliding_pair(q) is None


def test_a_goal_inside_an_obstacle_names_the_pair():
    scene = CollisionScene(PANDA)
    scene.add("crate", Box([0.2, 0.2, 0.2]), HOME)
    result = IKSolver(PANDA, scene=scene, timeout=60.0).solve(HOME)
    assert result.status is IKStatus.COLLISION
    assert "'crate'" in result.message and "panda_link" in result.message
