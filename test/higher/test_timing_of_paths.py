import numpy as np
import pytest

from robot_mechanics import InputError, Robot, RobotMechanicsError
from robot_mechanics.motion import Trajectory, point_to_point, through_waypoints, time_optimal
from support.descriptions import ARM, INERTIAL
from support.robots import planar_arm, random_robot
from support.timed_paths import FRANKA_ACCELERATION, random_path, toppra_duration, usage

PANDA = Robot.bundled("panda")
HOME, AWAY = PANDA.home, PANDA.home + 0.4
LIMITS = {"acceleration_limit": FRANKA_ACCELERATION, "torque_rate_limit": 1000.0}
planners = pytest.mark.parametrize("plan", [time_optimal, through_waypoints])


def assert_within_limits(robot, trajectory, **limits):
    used = usage(robot, trajectory, **limits)
    assert used.pop("position") < 1 + 1e-7
    assert max(used.values()) < 1.01, used
    return used


def assert_joins(trajectory, path):
    ends = trajectory.sample([0.0, trajectory.duration])
    np.testing.assert_allclose(ends[:, 0], [path[0], path[-1]], atol=1e-8)
    np.testing.assert_allclose(ends[:, 1:], 0, atol=1e-6)


def farthest_from_lines(trajectory, path):
    q = trajectory.sample(np.linspace(0, trajectory.duration, 600), 0) - path[:-1]
    chords = np.diff(path, axis=0)
    shares = (q * chords).sum(axis=2) / np.maximum((chords**2).sum(axis=1), 1e-300)
    return np.linalg.norm(q - shares.clip(0, 1)[..., None] * chords, axis=2).min(axis=1).max()


@pytest.mark.parametrize("acceleration", [FRANKA_ACCELERATION, None])
@pytest.mark.parametrize("seed", range(3))
def test_within_the_limits_and_near_toppra(seed, acceleration):
    path, limits = random_path(PANDA, seed), LIMITS | {"acceleration_limit": acceleration}
    trajectory = time_optimal(PANDA, path, **limits)
    assert_joins(trajectory, path)
    assert_within_limits(PANDA, trajectory, **limits)
    assert 0.99 < trajectory.duration / toppra_duration(PANDA, path, acceleration) < 1.15


def test_one_joint_takes_the_time_of_the_textbook_s_curve():
    # With 1 kg m² and no gravity, the torque is the acceleration and its rate is the jerk.
    distance, speed, acceleration, jerk = 3.0, 1.0, 2.0, 10.0
    trajectory = time_optimal(
        planar_arm(1.0), [[0], [distance]], torque_limit=acceleration, torque_rate_limit=jerk
    )
    best = distance / speed + speed / acceleration + acceleration / jerk
    assert best * 0.999 < trajectory.duration < best * 1.02


def test_the_rate_limit_is_what_keeps_the_rate_down():
    free = time_optimal(PANDA, [HOME, AWAY])
    assert usage(PANDA, free, torque_rate_limit=1000)["torque rate, exact"] > 3
    for rate in (1000, 30):
        limited = time_optimal(PANDA, [HOME, AWAY], torque_rate_limit=rate)
        assert (
            assert_within_limits(PANDA, limited, torque_rate_limit=rate)["torque rate, exact"]
            > 0.95
        )


@planners
@pytest.mark.parametrize("seed", range(2))
def test_trees_with_mimic_joints_and_friction(plan, seed):
    robot = random_robot(seed)
    path = random_path(robot, seed)
    trajectory = plan(robot, path, torque_limit=400, torque_rate_limit=300)
    assert_joins(trajectory, path)
    assert_within_limits(robot, trajectory, torque_limit=400, torque_rate_limit=300)


@planners
def test_every_waypoint_is_passed_and_a_limit_is_not_overshot(plan):
    path = np.array([HOME, AWAY, AWAY + 0.1, HOME])
    path[1:3, 3] = PANDA.limits.upper[3]
    trajectory = plan(PANDA, path, **LIMITS)
    assert_within_limits(PANDA, trajectory, **LIMITS)
    q = trajectory.sample(np.arange(0, trajectory.duration, 1e-4), 0)
    assert np.abs(q - path).max(axis=2).min(axis=0).max() < 3e-4


@planners
@pytest.mark.parametrize("shape", ["noisy", "corner", "uneven"])
def test_rough_paths_stay_within_the_limits(plan, shape):
    rng, line = np.random.default_rng(0), np.linspace(HOME, AWAY, 50)
    path = {
        "noisy": line + rng.normal(0, 1e-4, line.shape),
        "corner": np.r_[line, AWAY + np.outer(np.linspace(0, 0.5, 50), np.eye(7)[0])],
        "uneven": [HOME, HOME + 2e-4, AWAY, AWAY + rng.normal(0, 3e-4, 7), HOME - 0.3],
    }[shape]
    assert_within_limits(PANDA, plan(PANDA, path, **LIMITS), **LIMITS)


def test_a_long_smooth_path_is_as_fast_as_toppra():
    path = HOME + 0.5 * np.sin(0.5 * np.arange(80)[:, None] * np.linspace(0.5, 1.3, 7))
    duration = time_optimal(PANDA, path, acceleration_limit=10).duration
    assert duration == pytest.approx(toppra_duration(PANDA, path, 10, 1500), rel=0.03)


@planners
@pytest.mark.parametrize("onwards", [0, 0.4])
@pytest.mark.parametrize("apart", [1e-4, 1e-3, 1e-2])
def test_waypoints_that_nearly_repeat_cause_no_swing(plan, apart, onwards):
    aside = np.array([1, -1, 1, -1, 1, -1, 1])
    path = np.array([HOME, HOME + 0.5, *(HOME + 0.5 + np.outer([apart, apart + onwards], aside))])
    trajectory = plan(PANDA, path, **LIMITS)
    assert farthest_from_lines(trajectory, path) < 1e-6 and trajectory.duration < 2.0
    assert_joins(trajectory, path)
    assert_within_limits(PANDA, trajectory, **LIMITS)


@pytest.mark.once
@pytest.mark.parametrize("tolerance", [1e-5, 1e-3, 0.1])
@pytest.mark.parametrize("shape", ["corners", "there and back", "loop", "along a limit"])
def test_a_tolerance_bounds_the_distance_from_the_lines(shape, tolerance):
    edge = np.where(np.arange(7) == 3, PANDA.limits.upper, HOME)
    path = {
        "corners": random_path(PANDA, 0),
        "there and back": [HOME, AWAY, HOME],
        "loop": [HOME, AWAY, HOME + 0.3 * np.eye(7)[0], HOME],
        "along a limit": [HOME, edge, edge + 0.5 * np.eye(7)[0], HOME],
    }[shape]
    trajectory = time_optimal(PANDA, path, tolerance=tolerance, **LIMITS)
    assert farthest_from_lines(trajectory, np.array(path)) <= tolerance
    q = trajectory.sample(np.arange(0, trajectory.duration, 1e-4), 0)
    assert np.linalg.norm(q - path, axis=2).min(axis=0).max() <= tolerance
    assert_joins(trajectory, path)
    assert_within_limits(PANDA, trajectory, **LIMITS)
    assert (np.diff(np.round(trajectory.points()[0] * 1e9)) > 0).all()


@pytest.mark.parametrize("noise", [1e-5, 1e-4])
def test_a_tolerance_smooths_the_noise_of_a_taught_path(noise):
    # The arm rests for a while at both ends.
    progress = np.clip(np.linspace(-0.25, 1.25, 2000), 0, 1)[:, None] ** 2
    clean = HOME + 0.4 * np.sin(3 * progress * np.linspace(0.5, 1.3, 7))
    noisy = clean + np.random.default_rng(0).normal(0, noise, clean.shape)
    trajectory = time_optimal(PANDA, noisy, tolerance=1e-3, **LIMITS)
    assert farthest_from_lines(trajectory, noisy) <= 1e-3
    assert trajectory.duration < 1.5 * time_optimal(PANDA, clean[::25], **LIMITS).duration


def test_noise_without_a_tolerance_points_to_one():
    noisy = np.linspace(HOME, AWAY, 200) + np.random.default_rng(0).normal(0, 1e-4, (200, 7))
    with pytest.warns(UserWarning, match="noisy.*tolerance=0.001"):
        time_optimal(PANDA, noisy, **LIMITS)
    with pytest.raises(InputError, match="tolerance"):
        time_optimal(PANDA, noisy, tolerance=0)


@planners
def test_a_very_long_path(plan):
    assert plan(planar_arm(1.0), [[0], [9000]]).duration == pytest.approx(9000, rel=0.02)
    with pytest.raises(InputError, match="the most is 10000"):
        plan(planar_arm(1.0), [[0], [1e5]])


@planners
def test_a_controller_rebuilds_the_motion_from_its_points(plan):
    trajectory = plan(PANDA, random_path(PANDA, 3), **LIMITS)
    rebuilt, times = Trajectory.from_points(*trajectory.points()), np.linspace(0, 9, 2000)
    assert np.abs(rebuilt.sample(times, 0) - trajectory.sample(times, 0)).max() < 1e-8
    assert_within_limits(PANDA, rebuilt, **LIMITS)


@planners
def test_half_the_speed_takes_twice_as_long(plan):
    full, half = (plan(PANDA, [HOME, AWAY], speed_scale=scale, **LIMITS) for scale in (1, 0.5))
    assert half.duration == pytest.approx(2 * full.duration)


@pytest.mark.parametrize("seed", range(4))
def test_smooth_motions_are_continuous_to_the_fourth_derivative(seed):
    path = random_path(PANDA, seed)
    trajectory = through_waypoints(PANDA, path) if seed else point_to_point(PANDA, *path[:2])
    breaks = trajectory._breaks
    before, after = trajectory.sample(breaks - 1e-11, 4), trajectory.sample(breaks + 1e-11, 4)
    size = np.abs(after).max(axis=(0, 2))
    assert (np.abs(after - before).max(axis=(0, 2)) < 1e-5 * size).all()
    assert_within_limits(PANDA, trajectory, acceleration_limit=5.0)
    times = np.linspace(0.01, trajectory.duration - 0.01, 50)
    change = (trajectory.sample(times + 1e-6, 3) - trajectory.sample(times - 1e-6, 3)) / 2e-6
    assert (
        np.abs(change - trajectory.sample(times, 4)[:, 1:]).max(axis=(0, 2)) < 1e-4 * size[1:]
    ).all()


@planners
def test_repeated_points_change_nothing(plan):
    repeated = plan(PANDA, [HOME, HOME, AWAY, AWAY + 1e-9, AWAY, HOME, HOME], **LIMITS)
    assert repeated.duration == pytest.approx(plan(PANDA, [HOME, AWAY, HOME], **LIMITS).duration)


@planners
@pytest.mark.parametrize("count", [1, 3])
def test_a_single_point_stands_still(plan, count):
    trajectory = plan(PANDA, [HOME] * count)
    assert trajectory.duration == 0
    assert_joins(trajectory, [HOME])
    assert np.array_equal(trajectory.points()[1], [HOME])


@planners
@pytest.mark.parametrize("step", [2e-9, 1e-6, 1e-3])
def test_a_tiny_move(plan, step):
    trajectory = plan(PANDA, [HOME, HOME + step], **LIMITS)
    assert 0 < trajectory.duration < 0.5
    assert_joins(trajectory, [HOME, HOME + step])
    assert_within_limits(PANDA, trajectory, **LIMITS)


@planners
def test_a_robot_without_inertias_is_timed_by_velocity_and_acceleration(plan):
    robot = Robot.from_urdf(ARM.replace(INERTIAL, ""), "hand")
    trajectory = plan(robot, [[0, 0], [1.5, 3]])
    peaks = np.abs(trajectory.sample(np.linspace(0, trajectory.duration, 3000))).max(axis=(0, 2))
    assert peaks[1] == pytest.approx(1, rel=0.01) and peaks[2] < 5.05


@planners
@pytest.mark.parametrize(
    ("path", "where"),
    [([0, 1.5], "the start"), ([1.5, 0], "the goal"), ([1.5, -1.5], "a pose on the path")],
)
def test_a_pose_that_the_motors_cannot_hold(plan, path, where):
    robot = planar_arm(1.0, gravity=(0, -9.81, 0))
    with pytest.raises(InputError, match=f"cannot hold {where}.*{robot.joint_names[0]} needs 9.8"):
        plan(robot, np.c_[path], torque_limit=9.0)


@planners
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": np.zeros((0, 7))}, "1 to 10000 waypoints"),
        ({"path": [HOME] * 10_001}, "1 to 10000 waypoints"),
        ({"path": [HOME[:6]]}, r"\(N, 7\)"),
        ({"path": [HOME, HOME * np.nan]}, "nan"),
        ({"path": [HOME, HOME + 9]}, "the goal puts panda_joint1 at 9"),
        ({"speed_scale": 0}, "speed_scale"),
        ({"speed_scale": 1.5}, "at most 1"),
        ({"torque_rate_limit": 0}, "torque_rate_limit of panda_joint1"),
        ({"acceleration_limit": 1e-300}, "at least 1e-09"),
        ({"torque_limit": np.nan}, "torque_limit of panda_joint1"),
        ({"acceleration_limit": [1, 2]}, "each of the 7 joints"),
    ],
)
def test_bad_input(plan, arguments, message):
    options = dict(arguments)
    with pytest.raises(InputError, match=message):
        plan(PANDA, options.pop("path", [HOME, AWAY]), **options)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_points_are_interpolated_as_scipy_does(count):
    from scipy.interpolate import BPoly

    times, knots = [0.5, 1.0, 2.5], np.random.default_rng(0).normal(size=(3, count, 2))
    trajectory = Trajectory.from_points(times, *knots.swapaxes(0, 1))
    expected = BPoly.from_derivatives(times, knots)
    for t in (0.6, 1.7):
        np.testing.assert_allclose(
            trajectory.sample(t), [expected(t, k) for k in range(3)], atol=1e-9
        )
    np.testing.assert_allclose(trajectory.sample(3.0), [knots[-1, 0], [0, 0], [0, 0]], atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0], [[0], [1]]), "times must increase"),
        (([-1, 0], [[0], [1]]), "not be negative"),
        (([0, 1], [[0], [np.nan]]), "positions.* finite"),
        (([0, 1], [[0]]), "one row for each time"),
        (([0, 1], [[0], [1]], None, [[0], [0]]), "without velocities"),
        (([0, 1e-300], [[0], [1]], [[0], [0]]), "too close in time"),
    ],
)
def test_bad_points(arguments, message):
    with pytest.raises(InputError, match=message):
        Trajectory.from_points(*arguments)


def slowing_arm(element='deceleration_limit="2.585" velocity_offset="0.2"'):
    """Each joint has the speed limits of an FR3's second."""
    tag = f"<position_based_velocity_limits {element}/><limit "
    return Robot.from_urdf(PANDA.urdf.replace("<limit ", tag))


@planners
def test_speeds_fall_towards_the_position_limits_as_an_fr3_demands(plan):
    robot, rng, limits = slowing_arm(), np.random.default_rng(0), PANDA.limits

    def used(trajectory):
        q, v = trajectory.sample(np.linspace(0.0, trajectory.duration, 3000), 1).swapaxes(0, 1)
        room = np.where(v > 0.0, limits.upper - q, q - limits.lower)
        return (abs(v) / np.minimum(limits.velocity, np.sqrt(5.17 * room) - 0.2)).max()

    ends = np.where(rng.random((3, 7)) < 0.5, robot.limits.lower, robot.limits.upper)
    np.testing.assert_allclose(limits.upper - robot.limits.upper, 0.25**2 / 5.17)
    assert used(time_optimal(PANDA, [HOME, ends[0]])) > 1.5
    for end in ends:
        assert 0.98 < used(plan(robot, [HOME, end])) < 1.002


@pytest.mark.parametrize(
    "element",
    [
        'deceleration_limit="6"',
        'deceleration_limit="0" velocity_offset="0.2"',
        'deceleration_limit="6" velocity_offset="1e200"',
    ],
)
def test_speed_limits_that_cannot_be_kept_are_refused(element):
    with pytest.raises(RobotMechanicsError, match="position_based_velocity_limits"):
        slowing_arm(element)
