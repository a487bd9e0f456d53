"""What clients of the stock joint_trajectory_controller rely on, and smoothness beyond it."""

import math

import numpy as np
import pytest
from scipy.interpolate import BPoly

from robot_mechanics import Robot
from robot_mechanics.runtime.goals import Code, GoalRefusedError, JointTolerance, Point
from robot_mechanics.runtime.kernels.entry import REJOIN
from support.rig import Rig, points

PANDA = Robot.bundled("panda")
HOME, NAMES, REST = PANDA.home, PANDA.joint_names, np.zeros(7)
SWING = np.array([0.8, 0.4, -0.5, 0.4, 0.6, -0.4, 0.7])


@pytest.fixture
def rig():
    return Rig(PANDA)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("adds", [False, True])
def test_a_goal_is_tracked_closely(name, adds):
    rig = Rig(name, robot_adds_gravity=adds, robot_adds_friction=adds)
    offset = SWING[: rig.robot.dof]
    goal = rig.move_by(offset, 2.0)
    rig.run(2.3)
    assert (goal.code, rig.mode) == (Code.SUCCESSFUL, "holding")
    assert np.sqrt(np.mean((rig["q"] - rig["reference"][:, 0]) ** 2)) < 1e-4
    np.testing.assert_allclose(rig.plant.q, rig.robot.home + offset, atol=1e-4)
    assert (np.abs(rig.command).max() < 0.1) == adds


@pytest.mark.parametrize("fields", [1, 2, 3])
def test_fields_give_linear_cubic_and_quintic_pieces_in_any_joint_order(rig, fields):
    knots = np.array([[HOME, REST, REST], [HOME + 0.2, REST + 0.5, REST + 1], [HOME, REST, REST]])
    knots, times = knots[:, :fields], [0.0, 0.5, 1.0]
    rig.forget()
    # The first point is left out: the motion starts from the present state.
    goal = rig.follow([Point(t, *k[:, ::-1]) for t, k in zip(times, knots)][1:], names=NAMES[::-1])
    rig.run(1.5)
    expected = BPoly.from_derivatives(times, knots)(1e-3 * np.arange(1001))
    # Before that, the step in velocity or acceleration at the start is being blended away.
    np.testing.assert_allclose(rig["reference"][200:1001, 0], expected[200:], atol=1e-9)
    assert goal.code == Code.SUCCESSFUL


def spoiled(**fields):
    return [Point(0.0, HOME, REST), Point(1.0, HOME, REST)._replace(**fields)]


@pytest.mark.parametrize(
    ("rows", "options", "code", "words"),
    [
        (spoiled(), {"names": []}, -2, "missing joints: panda_joint1"),
        (spoiled(), {"names": NAMES[:6]}, -2, "missing joints: panda_joint7"),
        (spoiled(), {"names": [*NAMES[:6], "elbow"]}, -2, "unknown joints: elbow"),
        (spoiled(), {"names": [*NAMES, NAMES[0]]}, -2, "named twice: panda_joint1"),
        ([], {}, -1, "no points"),
        ([Point(k, HOME) for k in range(20_001)], {}, -1, "20000 are allowed"),
        (spoiled(positions=HOME[:6]), {}, -1, "point 1 has 6 positions"),
        (spoiled(positions=[]), {}, -1, "point 1 has 0 positions"),
        (spoiled(accelerations=[1.0]), {}, -1, "point 1 has 1 accelerations"),
        (spoiled(positions=HOME * math.nan), {}, -1, "nan in the positions of panda_joint1"),
        (spoiled(accelerations=REST + math.inf), {}, -1, "inf in the accelerations"),
        (spoiled(positions=HOME + 1e300), {}, -1, "outside its limits"),
        (spoiled(time=0.0), {}, -1, "must increase"),
        ([Point(-1.0, HOME)], {}, -1, "negative"),
        (spoiled(velocities=REST + 0.1), {}, -1, "final velocity of panda_joint1"),
        (spoiled(), {"delay": -1.5}, -3, "ended 0.500 s ago"),
        (spoiled(positions=HOME + [0, 0, 0, 3, 0, 0, 0], time=9.0), {}, -1, "panda_joint4 would"),
        (spoiled(positions=HOME + SWING, time=0.2), {}, -1, "over its velocity limit"),
        ([Point(0.1, HOME + SWING)], {}, -1, "on the way to the first point"),
        (spoiled(), {"path_tolerance": [JointTolerance("x", 1.0)]}, -2, "unknown joint x"),
        (spoiled(), {"goal_tolerance": [JointTolerance(NAMES[0], -2.0)]}, -1, "goal_tolerance of"),
        (spoiled(), {"goal_time_tolerance": -3.0}, -1, "goal_time_tolerance is -3"),
    ],
)
def test_a_bad_goal_is_refused_and_the_running_one_goes_on(rig, rows, options, code, words):
    running = rig.move_by(0.01, 0.1)
    with pytest.raises(GoalRefusedError, match=words) as refusal:
        rig.follow(rows, **options)
    assert refusal.value.code == code
    rig.run(0.15)
    assert running.code == Code.SUCCESSFUL


@pytest.mark.parametrize("delay", [0.3, -0.1])
def test_a_stamp_shifts_the_start(rig, delay):
    goal = rig.follow(points(HOME, HOME + 0.2, 1.0), delay=delay)
    rig.run(0.5 + delay)
    np.testing.assert_allclose(rig["reference"][-1, 0], HOME + 0.1, atol=1e-9)
    rig.run(0.49)
    assert goal.code is None
    rig.run(0.02)
    assert goal.code == Code.SUCCESSFUL


def test_a_distant_point_due_at_once_is_approached_within_the_limits(rig):
    goal = rig.follow([Point(0.0, HOME + SWING)])
    rig.run(1.6)
    assert goal.code == Code.SUCCESSFUL
    assert (np.abs(rig["v"]) < 0.51 * PANDA.limits.velocity).all()
    np.testing.assert_allclose(rig.plant.q, HOME + SWING, atol=1e-3)


def test_a_continuous_joint_takes_the_nearest_turn():
    text = PANDA.urdf.replace('"panda_joint1" type="revolute"', '"panda_joint1" type="continuous"')
    rig = Rig(PANDA.with_urdf(text))
    rig.follow([Point(0.5, HOME + np.eye(7)[0] * (2 * math.tau + 0.1), REST)])
    rig.run(0.6)
    assert rig.plant.q[0] == pytest.approx(HOME[0] + 0.1, abs=1e-3)


@pytest.mark.parametrize(
    ("default", "given", "code"),
    [(0.0, 0.0, 0), (0.0, 0.005, -4), (0.005, 0.0, -4), (0.005, -1.0, 0), (0.005, 0.2, 0)],
)
def test_path_tolerance_zero_is_the_default_and_minus_one_none(default, given, code):
    rig = Rig(PANDA, path_tolerance=default)
    rig.plant.set_payload(2.0)
    goal = rig.move_by(0.1, 0.5, path_tolerance=[JointTolerance(name, given) for name in NAMES])
    rig.run(1.0)
    assert (goal.code, rig.mode) == (code, "holding")
    assert ("position error of panda_joint" in goal.message) == (code != 0)


def test_goal_tolerance_waits_for_ever_unless_a_time_is_given(rig):
    rig.plant.set_payload(2.0)
    tight = [JointTolerance(NAMES[3], 1e-3)]
    goal = rig.move_by(0.05, 0.2, goal_tolerance=tight, goal_time_tolerance=0.2)
    rig.run(0.39)
    assert goal.code is None
    rig.run(0.02)
    assert goal.code == Code.GOAL_TOLERANCE_VIOLATED
    assert "panda_joint4" in goal.message
    goal = rig.move_by(0.05, 0.2, goal_tolerance=tight)
    rig.run(1.0)
    assert goal.code is None
    rig.plant.set_payload(0.0)
    rig.run(0.5)
    assert goal.code == Code.SUCCESSFUL


@pytest.mark.parametrize("when", [0.15, 0.4, 0.7])
def test_cancel_brakes_on_the_path_without_a_step(rig, when):
    rig.move_by(SWING, 1.0)
    rig.run(when)
    rig.forget()
    rig.controller.cancel()
    assert rig.mode == "braking"
    rig.run(0.5)
    progress = (rig["q"] - HOME) / SWING
    assert np.ptp(progress, axis=1).max() < 2e-3
    assert progress[-1, 0] < 0.999
    assert rig.mode == "holding"
    assert np.abs(rig.plant.v).max() < 0.01
    assert rig.largest_step() < 0.7  # the rate limit would allow 1


@pytest.mark.parametrize("explicit_start", [False, True])
def test_pre_emption_blends_without_a_step(rig, explicit_start):
    old = rig.move_by(SWING, 1.5)
    rig.run(0.6)
    rig.forget()
    new = rig.follow(points(rig.plant.q, HOME, 1.2)[0 if explicit_start else 1 :])
    assert old.code == Code.INVALID_GOAL
    rig.run(1.3)
    assert new.code == Code.SUCCESSFUL
    assert rig.largest_step() < 0.7
    assert np.abs(rig["q"] - rig["reference"][:, 0]).max() < 1e-3


def test_a_storm_of_goals_keeps_to_the_limits_and_ends_each_once(rig):
    rng, goals = np.random.default_rng(1), []
    for _ in range(60):
        target = HOME + rng.uniform(-0.6, 0.6, 7)
        duration = 1.9 * np.max(np.abs(target - rig.plant.q) / PANDA.limits.velocity) + 0.1
        goals.append(rig.follow(points(rig.plant.q, target, duration)))
        rig.run(rng.uniform(0.0, 0.15))
        if rng.random() < 0.3:
            rig.controller.cancel()
    rig.run(2.5)
    assert rig.mode == "holding"
    assert list(rig.controller.follower.ended) == goals
    assert (np.abs(rig["v"]) < 1.15 * PANDA.limits.velocity).all()


@pytest.mark.parametrize("kind", ["slowdown", "brake", "urgent brake"])
def test_braking_rows_are_derivatives_of_each_other(kind):
    start = np.where(np.arange(7) == 0, PANDA.limits.upper - 0.1, HOME)
    rig = Rig(PANDA, q0=start if kind == "urgent brake" else HOME, braking_deceleration=2.0)
    cycle = rig.controller.cycle
    if kind == "slowdown":
        rig.move_by(SWING, 1.0)
        rig.run(0.3)
        rig.controller.cancel()
    else:
        cycle.v[:] = SWING
        cycle.do(REJOIN)
    assert cycle["urgent"].any() == (kind == "urgent brake")
    slope = (cycle.preview(0.1 + 1e-6) - cycle.preview(0.1 - 1e-6)) / 2e-6
    assert np.abs(slope[1]).max() > 0.5
    np.testing.assert_allclose(slope[:-1], cycle.preview(0.1)[1:], rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(cycle.preview(5.0)[1:], 0.0, atol=1e-12)
