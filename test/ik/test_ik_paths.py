"""Branches, tracking and straight lines."""

import numpy as np
import pytest

from robot_mechanics import InputError, Robot
from robot_mechanics.collision import CollisionScene, Sphere
from robot_mechanics.ik import Goal, IKSolver, IKStatus
from robot_mechanics.kinematics import batch_fk
from robot_mechanics.model.transforms import from_xyz_rpy
from support.ik import apart, grazing_path, pose_errors, reachable_poses, solves
from support.robots import planar_arm, random_robot

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
HOME = PANDA.fk(PANDA.home)


def patient(robot, **options):
    return IKSolver(robot, timeout=60.0, **options)


def dh_arm(*rows):
    table = [dict(zip(("a", "d", "alpha"), row)) for row in rows]
    return Robot.from_dh(table, convention="standard", angles="degrees")


WRIST = (0, 0.4, 90), (0, 0, -90), (0, 0.1, 0)
CLOSED_FORMS = {
    "ur5e": UR5E,
    "puma": dh_arm((0, 0.67, 90), (0.43, 0, 0), (0.02, 0.15, -90), *WRIST),
    "skew arm, spherical wrist": dh_arm((0.1, 0.3, 70), (0.4, 0.1, 30), (0.1, 0.1, -80), *WRIST),
    "spherical shoulder": dh_arm(
        (0, 0.3, 90), (0, 0, -90), (0.1, 0.4, 90), (0.3, 0.1, 60), (0.1, 0.1, 90), (0, 0.1, 0)
    ),
    "three parallel, offset wrist": dh_arm(
        (0.05, 0.2, 90), (0.4, 0, 0), (0.4, 0, 0), (0.03, 0.1, 70), (0.06, 0.1, -90), (0, 0.1, 0)
    ),
}


@pytest.mark.once
@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_the_closed_form_finds_every_branch_nearest_first(name):
    robot = CLOSED_FORMS[name]
    ik, (Q, poses) = patient(robot), reachable_poses(robot, 300)
    for q, pose, seed in zip(Q, poses, Q[::-1]):
        branches = ik.branches(pose, seed)
        assert branches.complete
        assert np.sum(apart(branches.q, q) < 1e-4) == 1
        assert all(solves(robot, each, pose) for each in branches.q)
        assert (np.diff(np.linalg.norm(branches.q - seed, axis=1)) >= 0).all()
        assert ik.solve(pose, seed).q == pytest.approx(branches.q[0], abs=1e-3)

    # A goal with tolerances per axis is solved numerically, which is an independent count.
    for pose in poses[:10]:
        numeric = ik.branches(Goal(pose, position_tolerance=[1e-6] * 3))
        assert not numeric.complete and len(numeric.q) == len(ik.branches(pose).q)


@pytest.mark.parametrize("file", ["irb120_3_58.urdf", "kr210l150.urdf", "ur10e.urdf"])
def test_real_arms_have_their_own_configuration_among_the_branches(data_dir, file):
    robot = Robot.from_urdf(data_dir / "urdf" / file, "tool0")
    ik = patient(robot)
    for q, pose in zip(*reachable_poses(robot, 500)):
        assert (apart(ik.branches(pose).q, q) < 1e-4).any()


def test_branches_are_labelled_incomplete_where_they_may_be():
    straight_wrist = UR5E.fk([0.1, -1.0, 1.2, 0.3, 0.0, 0.5])
    at_singularity = patient(UR5E).branches(straight_wrist)
    assert len(at_singularity.q) and not at_singularity.complete
    assert patient(UR5E).branches(from_xyz_rpy([3, 0.2, 0], [1, 1, 1])).q.shape == (0, 6)

    general = random_robot(1, 6, kinds=("revolute",), branching=0)
    for q, pose in zip(*reachable_poses(general, 10)):
        branches = patient(general).branches(pose)
        assert not branches.complete and np.sum(apart(branches.q, q) < 1e-3) == 1
    redundant = patient(PANDA).branches(HOME)
    assert len(redundant.q) > 2 and all(solves(PANDA, q, HOME) for q in redundant.q)


@pytest.mark.parametrize("robot", [PANDA, UR5E], ids=["panda", "ur5e"])
def test_tracking_past_singularities_never_jumps(robot):
    ik, rng = patient(robot), np.random.default_rng(0)
    for _ in range(6):
        Q = grazing_path(robot, rng)
        q, least = Q[0], np.inf
        for true, pose in zip(Q, batch_fk(robot, Q)):
            result = ik.track(pose, q, max_step=1.0)
            assert np.abs(result.q - q).max() < 0.05
            q, least = result.q, min(least, np.linalg.svd(robot.jacobian(true))[1][-1])
            assert solves(robot, q, pose)
            assert robot is PANDA or q == pytest.approx(true, abs=1e-4)
        assert least < 0.02


def test_tracking_bounds_the_step_and_does_not_wrap():
    ik, start = patient(UR5E), UR5E.home + [0, 0, 0, 0, 0, 6.2 - UR5E.home[5]]
    far = ik.track(UR5E.fk(start + [1, 0, 0, 0, 0, 0]), start, max_step=0.05)
    assert far.status is IKStatus.STEP_LIMIT and "shoulder_pan_joint" in far.message
    assert np.abs(far.q - start).max() == pytest.approx(0.05)
    past = ik.track(UR5E.fk(start + [0, 0, 0, 0, 0, 0.2]), start, max_step=10.0)
    assert past.status is IKStatus.JOINT_LIMITS and "wrist_3_joint" in past.message
    assert past.q[5] == UR5E.limits.upper[5]
    for max_step in (0.0, -1.0, np.nan):
        with pytest.raises(InputError, match="max_step"):
            ik.track(UR5E.fk(start), start, max_step=max_step)


def test_tracking_moves_towards_the_posture_at_the_allowed_pace():
    result = patient(PANDA).track(HOME, PANDA.home, max_step=0.02, posture={"panda_joint1": 1.0})
    assert solves(PANDA, result.q, HOME)
    assert np.abs(result.q - PANDA.home).max() == pytest.approx(0.02, abs=1e-3)


@pytest.mark.parametrize("robot", [PANDA, UR5E], ids=["panda", "ur5e"])
def test_a_line_is_straight_and_turns_steadily(robot):
    begin, shift = robot.fk(robot.home), np.array([0.1, 0.2, -0.15])
    end = from_xyz_rpy(shift) @ begin @ from_xyz_rpy(rpy=[0.3, 0.2, 0.8])
    line = patient(robot).line(end, robot.home)
    assert line.success and line.fraction == 1 and solves(robot, line.q[-1], end)
    assert np.array_equal(line.q[0], robot.home)
    whole = pose_errors(robot, robot.home, end)
    for q in line.q:
        distance, angle = pose_errors(robot, q, begin)
        share = distance / whole[0]
        assert robot.fk(q)[:3, 3] == pytest.approx(begin[:3, 3] + share * shift, abs=1e-7)
        assert angle == pytest.approx(share * whole[1], abs=1e-6)


def test_a_blocked_line_says_how_far_it_gets():
    arm, start = planar_arm(0.8, 0.6), [-0.6435011, np.pi / 2]  # The tip is at (1, 0).
    line = patient(arm).line(Goal.position([2.0, 0, 0]), start)
    assert line.status is IKStatus.SINGULAR and line.fraction == pytest.approx(0.4, abs=1e-3)
    assert "of its length" in line.message

    rows = [{"a": 0.8}, {"a": 0.6, "name": "knee", "lower": 1.0, "upper": 2.0}]
    limited = Robot.from_dh(rows, convention="standard", angles="radians")
    line = patient(limited).line(Goal.position([2.0, 0, 0]), start)
    assert line.status is IKStatus.JOINT_LIMITS and "knee" in line.message
    assert line.fraction == pytest.approx(np.sqrt(1 + 0.96 * np.cos(1.0)) - 1, abs=1e-3)

    scene, end = CollisionScene(PANDA), from_xyz_rpy([0, 0.5, 0]) @ HOME
    scene.add("mug", Sphere(0.04), from_xyz_rpy([0, 0.25, 0.02]) @ HOME)
    line = patient(PANDA, scene=scene).line(end, PANDA.home)
    assert line.status is IKStatus.COLLISION and "mug" in line.message
    assert 0.1 < line.fraction < 0.45 and not any(map(scene.colliding_pair, line.q))


def test_a_line_to_the_present_pose_swings_the_elbow_smoothly():
    line = patient(PANDA).line(HOME, PANDA.home, posture={"panda_joint1": 0.8})
    assert line.q[-1, 0] == pytest.approx(0.8, abs=1e-3)
    assert all(solves(PANDA, q, HOME) for q in line.q)
    assert np.abs(np.diff(line.q, n=2, axis=0)).max() < 1e-3


def test_a_line_may_start_inside_the_limit_margin():
    start = np.append(PANDA.home[:6], PANDA.limits.upper[6] - 0.01)
    end = from_xyz_rpy([0, 0, -0.1]) @ PANDA.fk(start)
    assert patient(PANDA, limit_margin=0.1).line(end, start).success
