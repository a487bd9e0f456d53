"""Solving for poses, judged by Pinocchio."""

import csv
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pinocchio as pin
import pytest

from robot_mechanics import InputError, Robot
from robot_mechanics.ik import Goal, IKSolver, IKStatus, request, solver
from robot_mechanics.model.transforms import from_xyz_rpy
from support.ik import pose_errors, reachable_poses, solves, within_limits
from support.robots import planar_arm, random_configuration, random_robot

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
HOME = PANDA.fk(PANDA.home)
FAR = from_xyz_rpy([2.0, 0.0, 0.333])


def patient(robot, **options):
    return IKSolver(robot, timeout=60.0, **options)


@pytest.mark.parametrize("robot", [PANDA, UR5E], ids=["panda", "ur5e"])
def test_every_reachable_pose_is_solved_and_its_errors_are_reported_truly(robot):
    ik = patient(robot)
    for pose in reachable_poses(robot, 3000)[1]:
        result = ik.solve(pose)
        assert result and solves(robot, result.q, pose)
        reported = result.position_error, result.rotation_error
        assert reported == pytest.approx(pose_errors(robot, result.q, pose), abs=1e-9)


@pytest.mark.once
def test_real_arms_are_solved_with_the_defaults(data_dir):
    with (data_dir / "urdf" / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["expect"].startswith("load")]
    for row in rows:
        robot = Robot.from_urdf(data_dir / "urdf" / row["file"], row["tip"])
        ik, poses = patient(robot), reachable_poses(robot, 400)[1]
        assert sum(solves(robot, ik.solve(T).q, T) for T in poses) >= 398, row["file"]


@pytest.mark.parametrize("seed", range(6))
def test_random_chains_with_every_joint_kind(seed):
    robot = random_robot(seed, 5 + seed, branching=0)
    ik = patient(robot)
    assert all(solves(robot, ik.solve(T).q, T) for T in reachable_poses(robot, 50)[1])


@pytest.mark.parametrize("seed", range(4))
def test_several_tips_of_one_tree(seed):
    robot, links = random_robot(seed, 12, branching=0.4), ["link12", "link11", "link7"]
    ik = patient(robot)
    for q in random_configuration(robot, np.random.default_rng(seed), 10):
        result = ik.solve([Goal(robot.fk(q, link), frame=link) for link in links])
        assert all(solves(robot, result.q, robot.fk(q, link), link) for link in links)


def test_planar_arm_matches_the_textbook():
    arm = planar_arm(0.8, 0.6)
    result = patient(arm).solve(Goal.position([0.8481, 0.9796, 0]), seed=[0.3, 0.5])
    assert np.degrees(result.q) == pytest.approx([30, 45], abs=0.03)


def test_position_orientation_and_free_axis_goals_on_an_arm_with_five_joints():
    robot = Robot.bundled("ur5e", locked={"wrist_3_joint": 0.0})
    ik = patient(robot)
    for pose in reachable_poses(robot, 50)[1]:
        spun = pose @ from_xyz_rpy(rpy=[0, 0, 2.0])
        reached = robot.fk(ik.solve(Goal.free_axis(spun)).q)
        assert reached[:3, 2:] == pytest.approx(pose[:3, 2:], abs=2e-5)
        assert pose_errors(robot, ik.solve(Goal.position(pose[:3, 3])).q, pose)[0] <= 1e-5
        assert pose_errors(robot, ik.solve(Goal.orientation(spun[:3, :3])).q, spun)[1] <= 1e-5


def test_tolerances_per_axis_are_in_the_targets_axes_and_are_used():
    # A pose that a three-joint planar arm can meet only by using the slack.
    arm = planar_arm(0.5, 0.4, 0.2)
    pose = arm.fk([0.3, 0.8, -0.4]) @ from_xyz_rpy([0, 0, 0.04], [0.1, 0, 0])
    slack = {"position_tolerance": [1e-5, 1e-5, 0.05], "rotation_tolerance": [0.2, 1e-4, 1e-4]}
    tight = {**slack, "rotation_tolerance": [0.05, 1e-4, 1e-4]}
    pose[:3, 3] = arm.fk([0.3, 0.8, -0.4])[:3, 3] + 0.04 * pose[:3, 2]
    result = patient(arm).solve(Goal(pose, **slack))
    offset = np.linalg.inv(pose) @ arm.fk(result.q)
    assert result.success
    assert (np.abs(offset[:3, 3]) <= slack["position_tolerance"]).all()
    assert (np.abs(pin.log3(offset[:3, :3])) <= slack["rotation_tolerance"]).all()
    assert not patient(arm).solve(Goal(pose, **tight)).success


def test_an_unreachable_pose_gives_the_closest_configuration():
    arm = planar_arm(0.8, 0.6)
    result = patient(arm).solve(Goal.position([0, 2.0, 0]))
    assert result.status is IKStatus.UNREACHABLE and not result
    assert result.position_error == pytest.approx(0.6, abs=1e-6)
    assert arm.fk(result.q)[:3, 3] == pytest.approx([0, 1.4, 0], abs=2e-3)
    assert "out of reach" in result.message and "600 mm" in result.message


def test_a_pose_beyond_the_limits_names_the_joint():
    rows = [{"a": 0.8, "name": "hip"}, {"a": 0.6, "name": "knee", "lower": -1, "upper": 1}]
    arm = Robot.from_dh(rows, convention="standard", angles="radians")
    result = patient(arm).solve(arm.fk([0.2, 2.0]))
    assert result.status is IKStatus.JOINT_LIMITS and within_limits(arm, result.q)
    assert "knee" in result.message and "hip" not in result.message


def test_a_failure_comes_within_the_time_budget(monkeypatch):
    class Clock:
        ticks = itertools.count()

        def perf_counter(self):
            self.now = 1e-3 * next(self.ticks)
            return self.now

    clock = Clock()
    for module in (solver, request):
        monkeypatch.setattr(module, "time", clock)
    result = IKSolver(PANDA, timeout=0.05, max_attempts=10**8).solve(FAR)
    assert result.status is IKStatus.TIMEOUT and "time budget" in result.message
    assert 0.04 < clock.now <= 0.05
    assert result.position_error < 1.4


@pytest.mark.parametrize("robot", [PANDA, UR5E], ids=["panda", "ur5e"])
def test_the_solution_is_near_the_seed(robot):
    ik, (Q, poses) = patient(robot), reachable_poses(robot, 500)
    seeds = Q + np.random.default_rng(1).uniform(-0.2, 0.2, Q.shape)
    ratios = [
        np.linalg.norm(ik.solve(pose, seed).q - seed) / np.linalg.norm(q - seed)
        for q, pose, seed in zip(Q, poses, seeds)
    ]
    assert np.mean(np.array(ratios) < 1.3) > 0.97


def test_the_limit_margin_is_kept():
    ik = patient(PANDA, limit_margin=0.1)
    Q = np.array([ik.solve(pose).q for pose in reachable_poses(PANDA, 200)[1]])
    room = np.minimum(Q - PANDA.limits.lower, PANDA.limits.upper - Q)
    assert room.min() == pytest.approx(0.1)


def test_answers_depend_on_nothing_but_the_request():
    ik, poses = patient(PANDA), [*reachable_poses(PANDA, 300)[1], FAR]
    alone = [patient(PANDA).solve(pose).q for pose in poses[-20:]]
    with ThreadPoolExecutor(4) as pool:
        shared = [result.q for result in pool.map(ik.solve, poses)]
    assert np.array_equal(shared[-20:], alone)
    assert np.array_equal(shared, [ik.solve(Goal(pose)).q for pose in poses])


def test_batches_equal_single_solves_for_any_number_of_threads():
    ik, (Q, poses) = patient(PANDA), reachable_poses(PANDA, 1500)
    poses[7], poses[900] = FAR, poses[900].round(4)
    for options in ({}, {"posture": PANDA.home}):
        single = [ik.solve(pose, seed, **options) for pose, seed in zip(poses, Q[::-1])]
        for threads in (1, 3):
            batch = ik.solve_batch(poses, Q[::-1], threads=threads, **options)
            assert np.array_equal(batch.q, [each.q for each in single])
            assert list(batch.status) == [each.status for each in single]
            assert np.flatnonzero(~batch.success).tolist() == [7]
    assert ik.solve_batch(np.empty((0, 4, 4))).q.shape == (0, 7)
    poses[1200, 0, 3] = np.nan
    with pytest.raises(InputError, match=r"poses\[1200\]"):
        ik.solve_batch(poses)


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        ({"goal": HOME * np.nan}, "nan"),
        ({"goal": np.diag([1.0, 1, -1, 1])}, "not a rotation"),
        ({"goal": HOME.T.copy()}, "last row"),
        ({"goal": np.eye(3)}, "4x4"),
        ({"goal": from_xyz_rpy([1e300, 0, 0])}, "from the base"),
        ({"goal": Goal(HOME, frame="hand")}, "panda_link8"),
        ({"goal": []}, "4x4"),
        ({"seed": [0.0]}, "seed must hold 7"),
        ({"seed": 0.0}, "seed must hold 7"),
        ({"seed": "abcdefg"}, "seed must be"),
        ({"seed": [np.inf] * 7}, r"seed\[0\]"),
        ({"seed": [1e200] * 7}, "seed holds"),
        ({"posture": [np.nan] * 7}, r"posture\[0\]"),
        ({"posture": {"elbow": 0.0}}, "panda_joint4"),
        ({"tasks": ["limits"]}, "Task objects"),
    ],
)
def test_bad_requests_are_named_and_leave_the_solver_as_it_was(request_, complaint):
    ik = patient(PANDA)
    before = ik.solve(HOME, np.zeros(7)).q
    with pytest.raises(InputError, match=complaint):
        ik.solve(**{"goal": HOME, **request_})
    assert np.array_equal(ik.solve(HOME, np.zeros(7)).q, before)


@pytest.mark.parametrize(
    "option",
    [
        {"position_tolerance": 0},
        {"rotation_tolerance": [1, 1]},
        {"timeout": np.nan},
        {"max_attempts": 2.5},
        {"limit_margin": -1},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        IKSolver(PANDA, **option)
