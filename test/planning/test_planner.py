"""Planned paths and their trajectories, with coal as the judge."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from robot_mechanics import InputError, Robot
from robot_mechanics.collision import Box, CollisionScene, Sphere
from robot_mechanics.ik import Goal
from robot_mechanics.kinematics import batch_fk
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.motion import Trajectory, time_optimal
from robot_mechanics.planning import KeepAxis, Planner, PlanStatus, check_trajectory
from robot_mechanics.planning.rules import Rules
from robot_mechanics.planning.search import Search
from support.cells import (
    baxter_scene,
    benchmark_problems,
    benchmark_scene,
    blocked_problems,
    cluttered,
    free_configuration,
    tree_of_shapes,
)
from support.contacts import Judge, densely, densely_in_time
from support.timed_paths import usage

PANDA = Robot.bundled("panda")
EMPTY = CollisionScene(PANDA)
TURN = np.eye(7)[0]
LEFT, RIGHT = PANDA.home + TURN, PANDA.home - TURN
PATIENT = {"timeout": 60.0}

TURNSTILE = """<robot name="turnstile"><link name="base"/>
<link name="bar"><collision><origin xyz="0.5 0 0"/><geometry><box size="1 0.02 0.02"/></geometry>
</collision></link>
<joint name="turn" type="continuous"><parent link="base"/><child link="bar"/><axis xyz="0 0 1"/>
</joint></robot>"""


def walled():
    scene = EMPTY.copy()
    scene.add("wall", Box([0.5, 0.02, 0.7]), from_xyz_rpy([0.5, 0.0, 0.35]))
    return scene


def turnstile(*angles):
    scene = CollisionScene(Robot.from_urdf(TURNSTILE))
    for angle in angles:
        place = from_xyz_rpy([0.8 * np.cos(angle), 0.8 * np.sin(angle), 0.0])
        scene.add(f"post at {angle}", Sphere(0.05), place)
    return scene


def assert_free(scene, result, start, **timing):
    """Returns the trajectory's samples."""
    assert result.success, result.message
    judge, trajectory, limits = Judge(scene), result.trajectory(**timing), scene.robot.limits
    samples = densely_in_time(trajectory)
    assert np.array_equal(result.path[0], start)
    np.testing.assert_allclose(samples[[0, -1]], result.path[[0, -1]], atol=1e-8)
    for rows in (densely(result.path), samples):
        assert judge.first_collision(rows) is None
        assert (rows > limits.lower - 1e-8).all() and (rows < limits.upper + 1e-8).all()
    return samples


def least_distance(scene, rows):
    judge = Judge(scene)
    return [min(judge.distances(q).values()) for q in rows]


@pytest.mark.once
@pytest.mark.parametrize("meshes", [False, True])
def test_motionbenchmaker(data_dir, meshes):
    empty = benchmark_scene(data_dir / "planning", meshes)
    for _, scene, start, goal in benchmark_problems(data_dir / "planning", empty, 1):
        result = Planner(scene, **PATIENT).plan(start, goal)
        assert_free(scene, result, start)
        assert np.array_equal(result.path[-1], goal)


@pytest.mark.once
@pytest.mark.parametrize("name", ["ur5e", "tree"])
def test_other_robots_among_random_shapes(name):
    robot = tree_of_shapes(1) if name == "tree" else Robot.bundled(name)
    for scene, start, goal in blocked_problems(CollisionScene(robot, margin=0.002), 3, 20):
        result = Planner(scene, **PATIENT).plan(start, goal)
        assert_free(scene, result, start, torque_limit=np.inf)
        for link in robot.link_names:
            np.testing.assert_allclose(
                robot.fk(result.path[-1], link), robot.fk(goal, link), atol=1e-9
            )


def test_two_arms_and_one_that_need_not_move(data_dir):
    empty = baxter_scene(data_dir)
    for scene, start, goal in blocked_problems(empty, 2, 10, reach=1.3):
        assert_free(scene, Planner(scene, **PATIENT).plan(start, goal), start, torque_limit=np.inf)
    robot, scene = empty.robot, empty.copy()
    swing = 0.7 * (np.array(robot.joint_names) == "left_s0")
    scene.add("lamp", Sphere(0.05), robot.fk(robot.home, "left_gripper"))
    path = Planner(scene, **PATIENT).plan(robot.home - swing, robot.home + swing).path
    right = [name.startswith("right") for name in robot.joint_names]
    assert len(path) > 2 and not np.ptp(path[:, right], axis=0).any()


@pytest.mark.parametrize("smooth", [False, True])
def test_the_trajectory_keeps_the_limits_and_does_not_stop_at_corners(smooth):
    scene, limits = walled(), {"acceleration_limit": 10.0, "torque_rate_limit": 1000.0}
    result = Planner(scene, **PATIENT).plan(LEFT, RIGHT)
    assert_free(scene, result, LEFT, smooth=smooth, **limits)
    trajectory = result.trajectory(smooth=smooth, **limits)
    assert max(usage(PANDA, trajectory, **limits).values()) < 1.01
    speeds = trajectory.sample(np.linspace(0.2, 0.8, 200) * trajectory.duration)[:, 1]
    assert len(result.path) > 2 and np.linalg.norm(speeds, axis=1).min() > 0.2
    slow = result.trajectory(speed_scale=0.5, smooth=smooth, **limits)
    assert slow.duration == pytest.approx(2 * trajectory.duration)


@pytest.mark.once
@pytest.mark.parametrize("name", ["ur5e", "tree"])
def test_the_search_goes_straight_exactly_where_the_line_is_free(name):
    """It ends at any sure hit of the bounds, which `check_path` leaves to the exact shapes."""
    robot, rng = (
        tree_of_shapes(1) if name == "tree" else Robot.bundled(name),
        np.random.default_rng(0),
    )
    scene, verdicts = cluttered(CollisionScene(robot), rng, 30, reach=0.6, meshes=True), []
    for _ in range(100):
        start = free_configuration(scene, rng)
        line = np.array([start, start + rng.normal(0, 1, robot.dof)])
        hit = scene.check_path(line)
        for beyond in (-1e-4, 1e-4) if hit else ():
            end = start + max(hit.fraction + beyond, 0) * (line[1] - start)
            verdicts.append(Search(Rules(scene._world, 0.0), 0, start).plant(end[None], start, end))
    assert len(verdicts) > 40 and all(verdicts[::2]) and not any(verdicts[1::2])


def test_a_seed_gives_one_path_in_any_thread():
    scene = walled()
    planner = Planner(scene, seed=3, **PATIENT)
    first = planner.plan(LEFT, RIGHT).path
    with ThreadPoolExecutor(4) as pool:
        again = pool.map(lambda _: planner.plan(LEFT, RIGHT).path, range(8))
    assert all(np.array_equal(first, path) for path in again)
    assert not np.array_equal(first, Planner(scene, seed=4, **PATIENT).plan(LEFT, RIGHT).path)


def test_a_free_line_is_the_path_and_later_obstacles_count():
    scene = EMPTY.copy()
    planner = Planner(scene, **PATIENT)
    assert np.array_equal(planner.plan(LEFT, RIGHT).path, [LEFT, RIGHT])
    assert planner.plan(LEFT, LEFT).trajectory().duration == 0
    scene.add("lamp", Sphere(0.05), PANDA.fk(PANDA.home))
    assert_free(scene, planner.plan(LEFT, RIGHT), LEFT)


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, Goal, lambda X: [Goal(X)]])
def test_a_pose_as_the_goal(kind):
    scene = walled()
    result = Planner(scene, **PATIENT).plan(LEFT, kind(PANDA.fk(RIGHT)))
    assert_free(scene, result, LEFT)
    np.testing.assert_allclose(PANDA.fk(result.path[-1]), PANDA.fk(RIGHT), atol=2e-5)


def test_another_branch_serves_where_the_nearest_is_walled_off():
    scene = CollisionScene(Robot.from_urdf(TURNSTILE.replace("continuous", "revolute").replace(
        "</joint>", '<limit lower="-4" upper="4" effort="1" velocity="1"/></joint>'
    )))  # fmt: skip
    scene.add("post", Sphere(0.05), from_xyz_rpy([0.0, 0.8, 0.0]))
    result = Planner(scene, **PATIENT).plan([0.0], scene.robot.fk([3.0]))
    assert result.path[-1] == pytest.approx([3.0 - 2 * np.pi], abs=1e-4)


def test_an_endless_joint_goes_the_short_way_unless_that_is_blocked():
    assert Planner(turnstile()).plan([3.0], [-3.0]).path[-1] == pytest.approx([2 * np.pi - 3.0])
    assert Planner(turnstile(3.14), **PATIENT).plan([3.0], [-3.0]).path[-1] == pytest.approx([-3.0])


def test_an_axis_is_kept():
    scene, cup = walled(), KeepAxis("z", "-z", 0.1)

    def tilts(rows):
        return np.arccos(np.clip(-batch_fk(PANDA, rows)[:, 2, 2], -1, 1))

    assert tilts(densely(Planner(scene, **PATIENT).plan(LEFT, RIGHT).path)).max() > 0.1
    for seed in range(3):
        result = Planner(scene, seed=seed, **PATIENT).plan(LEFT, RIGHT, keep=cup)
        assert tilts(assert_free(scene, result, LEFT)).max() <= 0.1
        assert tilts(densely(result.path)).max() <= 0.1
    tipped, planner = RIGHT + 0.5 * np.eye(7)[5], Planner(scene)
    assert planner.plan(tipped, LEFT, keep=cup).status is PlanStatus.START_INVALID
    assert "goal, the axis to keep is 28.6°" in planner.plan(LEFT, tipped, keep=cup).message


def under_the_tool(gap):
    """A wall, and a plate that is `gap` below the lowest point of the tool at LEFT."""
    scene, plate = walled(), Box([0.3, 0.3, 0.1])
    scene.add("plate", plate, from_xyz_rpy([0, 0, -0.3]) @ PANDA.fk(LEFT))
    now = Judge(scene).distances(LEFT)["panda_link7", "plate"]
    scene.add("plate", plate, from_xyz_rpy([0, 0, -0.3 + now - gap]) @ PANDA.fk(LEFT))
    return scene


def test_a_start_in_collision_is_led_out_and_never_deeper():
    scene = under_the_tool(-0.004)
    result = Planner(scene, **PATIENT).plan(LEFT, RIGHT)
    assert np.linalg.norm(result.path[1] - LEFT) < 0.05
    assert Judge(scene).first_collision(densely(result.path[1:])) is None
    rows = densely_in_time(result.trajectory(), 1e-3)
    distances = np.array(least_distance(scene, rows[:50]))
    inside = np.flatnonzero(distances < 0)
    assert distances[0] == pytest.approx(-0.004, abs=1e-5) and inside[-1] < 49
    assert (np.diff(distances[: inside[-1] + 2]) > 0).all()
    assert Judge(scene).first_collision(rows[inside[-1] + 1 :]) is None


def test_a_start_past_a_limit_is_led_back():
    start = np.where(TURN, PANDA.limits.upper + 0.03, LEFT)
    result = Planner(walled(), **PATIENT).plan(start, RIGHT)
    first = densely_in_time(result.trajectory())[:, 0]
    assert first[0] == first.max() == start[0]
    assert (result.path[1:] <= PANDA.limits.upper).all()


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("gap", [1e-5, 1e-3])
def test_the_clearance_is_kept_but_next_to_a_near_end(gap, backwards):
    scene, (start, goal) = under_the_tool(gap), (RIGHT, LEFT) if backwards else (LEFT, RIGHT)
    result = Planner(scene, clearance=0.01, **PATIENT).plan(start, goal)
    rows = assert_free(scene, result, start)
    judge = Judge(scene)
    judge.margin = 0.01
    assert judge.first_collision(rows[np.linalg.norm(rows - LEFT, axis=1) > 0.06]) is None
    assert np.array_equal(result.path[-1], goal) and "only" not in result.message


def test_a_clearance_without_room_shrinks():
    scene = turnstile()
    scene.add("floor", Box([0.2, 0.2, 0.02]), from_xyz_rpy([0.0, 0.8, -0.023]))
    scene.add("post", Sphere(0.05), from_xyz_rpy([0.0, -0.8, 0.0]))
    result = Planner(scene, clearance=0.01, **PATIENT).plan([0.0], [3.0])
    assert result.success and "clearance of only 2.5 mm" in result.message


@pytest.mark.parametrize(
    ("gap", "start", "goal", "status", "words"),
    [
        (
            -0.04,
            LEFT,
            RIGHT,
            "start_invalid",
            "start, 'panda_link.' collides with 'plate' by 40 mm",
        ),
        (-0.001, RIGHT, LEFT, "goal_invalid", "goal, 'panda_link7' collides with 'plate'"),
        (-0.04, RIGHT, PANDA.fk(LEFT), "goal_invalid", "goal, every solution.*plate"),
        (0.1, LEFT + 3 * TURN, RIGHT, "start_invalid", "start, panda_joint1 is at 4, outside"),
        (0.1, LEFT, LEFT + 2 * TURN, "goal_invalid", "goal, panda_joint1 is at 3, outside"),
        (0.1, LEFT, from_xyz_rpy([3, 0, 0]), "unreachable", "out of reach"),
    ],
)
def test_a_failure_says_what_is_in_the_way(gap, start, goal, status, words):
    result = Planner(under_the_tool(gap), **PATIENT).plan(start, goal)
    assert not result and result.status == status and result.path.shape == (0, 7)
    with pytest.raises(InputError, match=words):
        result.trajectory()


def test_an_impossible_problem_ends_with_its_budget_or_a_cancel():
    scene = turnstile(1.0, -1.0)
    result = Planner(scene, timeout=0.05).plan([0.0], [2.0])
    assert result.status is PlanStatus.TIMEOUT
    assert "0.05 s" in result.message and "'bar' would collide with 'post at 1.0'" in result.message
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(Planner(scene, **PATIENT).plan, [0.0], [2.0], cancel=cancel)
        time.sleep(0.05)
        cancel.set()
    assert call.result().status is PlanStatus.CANCELLED


@pytest.mark.parametrize("overshoot", [-1e-5, 1e-5])
def test_a_curve_is_checked_between_its_points(overshoot):
    # The bar's side meets the post 0.06 m from its centre. A parabola turns round just there.
    touch = 1.0 - np.arcsin(0.06 / 0.8)
    speed = 4 * (touch + overshoot)
    swing = Trajectory.from_points([0, 1], [[0], [0]], [[speed], [-speed]])
    hit = check_trajectory(turnstile(1.0), swing)
    assert hit.fraction == pytest.approx(0.5, abs=1e-3) if overshoot > 0 else hit is None
    assert check_trajectory(turnstile(1.0), swing, since=0.51) is None


def test_random_curves_are_judged_as_coal_does():
    scene, rng, verdicts = walled(), np.random.default_rng(0), set()
    judge = Judge(scene)
    for _ in range(12):
        trajectory = time_optimal(PANDA, LEFT + rng.uniform(-0.6, 0.6, (4, 7)), torque_limit=np.inf)
        rows, hit = densely_in_time(trajectory), check_trajectory(scene, trajectory)
        found = judge.first_collision(rows)
        assert (hit is None) == (found is None)
        assert hit is None or hit.fraction == pytest.approx(found[0] / len(rows), abs=3e-3)
        verdicts.add(hit is None)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Planner(PANDA), "CollisionScene"),
        (lambda: Planner(EMPTY, seed=-1), "seed"),
        (lambda: Planner(EMPTY, timeout=0), "timeout"),
        (lambda: Planner(EMPTY, clearance=-1), "clearance"),
        (lambda: Planner(EMPTY).plan(LEFT[:6], RIGHT), "start"),
        (lambda: Planner(EMPTY).plan(LEFT, RIGHT * np.nan), "goal"),
        (lambda: Planner(EMPTY).plan(LEFT, np.ones((4, 4))), "goal"),
        (lambda: Planner(EMPTY).plan(LEFT, RIGHT, keep="z"), "KeepAxis"),
        (lambda: Planner(EMPTY).plan(LEFT, RIGHT, cancel=True), "Event"),
        (lambda: Planner(EMPTY).plan(LEFT, RIGHT, keep=KeepAxis("z", "z", 1, frame="cup")), "cup"),
        (lambda: KeepAxis("z", "up", 0.1), "direction"),
        (lambda: KeepAxis([0, 0, 0], "z", 0.1), "zero"),
        (lambda: KeepAxis("z", "z", 10), "radians"),
        (lambda: check_trajectory(EMPTY, [LEFT, RIGHT]), "Trajectory"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(InputError, match=words):
        call()
