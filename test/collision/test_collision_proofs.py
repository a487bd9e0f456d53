"""The compiled distances and path checks, against coal."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.collision import Box, CollisionScene, Sphere
from robot_mechanics.model.transforms import from_xyz_rpy
from support.cells import benchmark_scene, cluttered, crumpled, free_configuration, tree_of_shapes
from support.contacts import Judge, densely
from support.robots import random_configuration


@pytest.fixture(params=["ur5e", "tree", "tree with a margin", "meshes"])
def scene(request, tmp_path):
    rng = np.random.default_rng(1)
    if request.param == "meshes":
        empty = benchmark_scene(request.getfixturevalue("data_dir") / "planning", meshes=True)
    elif request.param == "ur5e":
        empty = CollisionScene(Robot.bundled("ur5e"))
    else:
        sheet = crumpled(rng, 0.15)
        lines = [f"v {x} {y} {z}" for x, y, z in sheet.vertices]
        lines += [f"f {a} {b} {c}" for a, b, c in sheet.triangles + 1]
        (tmp_path / "sheet.obj").write_text("\n".join(lines))
        robot = tree_of_shapes(len(request.param), tmp_path / "sheet.obj")
        empty = CollisionScene(robot, margin=0.01 * ("margin" in request.param))
    return cluttered(empty, rng, 12, size=0.3, meshes=True)


def test_distances_are_coals(scene):
    judge, overlaps = Judge(scene), 0
    for q in random_configuration(scene.robot, np.random.default_rng(0), 25):
        theirs, ours = judge.distances(q), {}
        distances, _, pairs = scene._approaches(q, 0.15)
        for distance, names in zip(distances, map(scene._pair_names, pairs)):
            ours[names] = min(distance, ours.get(names, np.inf))
        assert set(ours) == {names for names, distance in theirs.items() if distance < 0.15}
        for names, distance in ours.items():
            assert max(distance, 0) == pytest.approx(max(theirs[names], 0), abs=1e-6)
        overlaps += distances.min(initial=1) < 0
        assert (scene.colliding_pair(q) is None) == (min(theirs.values()) > scene._margin)
    assert overlaps


@pytest.mark.once
@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_the_depth_of_overlapping_primitives_is_coals(name):
    rng = np.random.default_rng(0)
    scene = cluttered(CollisionScene(Robot.bundled(name)), rng, 20)
    judge, errors = Judge(scene), []
    for q in random_configuration(scene.robot, rng, 250):
        if (depth := min(judge.distances(q).values())) < 0:
            errors.append(depth - scene.clearances(q, 0.01)[0].min())
    assert len(errors) > 20
    # Ours is a shift that does part them. Deep in a cylinder, coal can stop at a longer one.
    assert max(errors) < 1e-5 and np.percentile(np.abs(errors), 90) < 1e-5


@pytest.mark.once
def test_a_path_is_free_up_to_its_hit_and_touches_there(scene):
    judge, rng, hits = Judge(scene), np.random.default_rng(0), 0
    for _ in range(20):
        start, end = free_configuration(scene, rng), random_configuration(scene.robot, rng)
        if hit := scene.check_path([start, (start + end) / 2, end]):
            end, hits = start + hit.fraction * (end - start), hits + 1
            assert judge.distances(end)[hit.pair] < scene._margin + 1e-6
            end += 1e-4 * (start - end)
        assert judge.first_collision(densely([start, end])) is None
    assert hits > 3


def test_the_judge_sees_a_collision_that_lasts_for_one_sample():
    robot = Robot.bundled("panda")
    scene, Q = CollisionScene(robot), np.tile(robot.home, (40, 1))
    Q[21, 0] += 1.0
    scene.add("lamp", Sphere(0.01), robot.fk(Q[21]))
    assert Judge(scene).first_collision(Q) == (21, ("panda_link7", "lamp"))


def test_the_briefest_graze_is_found_and_the_narrowest_miss_is_not(scene):
    """A ball reaches just into all that the arm sweeps, or ends just short of it."""
    rng, empty = np.random.default_rng(3), scene.copy()
    empty.clear()
    tried = 0
    while tried < 3:
        start = free_configuration(empty, rng)
        path = np.array([start, start + rng.normal(0, 0.6, len(start))])
        if empty.check_path(path):
            continue
        near, far = empty.copy(), rng.normal(size=3)
        far *= 5 / np.linalg.norm(far)
        near.add("ball", Sphere(1.0), from_xyz_rpy(far))
        judge, low, high = Judge(near), 0.0, 1.0
        judge.pairs = [(i, j) for i, j in judge.pairs if judge.names[j] == "ball"]
        for _ in range(4):
            shares = np.linspace(low, high, 21)
            gaps = [
                min(judge.distances(path[0] + s * (path[1] - path[0])).values()) for s in shares
            ]
            best = int(np.argmin(gaps))
            if best in (0, 20):
                break
            low, high = shares[best - 1], shares[best + 1]
        else:
            tried += 1
            for depth in (1e-6, -1e-6):
                near.add("ball", Sphere(1 + min(gaps) - scene._margin + depth), from_xyz_rpy(far))
                assert (near.check_path(path) is not None) == (depth > 0)


def test_sliding_a_hair_above_a_vast_floor_is_free_even_after_many_turns():
    robot = Robot.bundled("ur5e")
    scene, q = CollisionScene(robot), np.array([0.0, -0.3, 1.2, 0.0, 0.0, 0.0])
    scene.add("floor", Box([1e5, 1e5, 2.0]), from_xyz_rpy([0, 0, -3]))
    height = min(d for names, d in Judge(scene).distances(q).items() if "floor" in names)
    path = q + np.outer([900.0, 903.0], np.eye(6)[0])
    scene.add("floor", Box([1e5, 1e5, 2.0]), from_xyz_rpy([0, 0, height - 3 - 1e-5]))
    assert scene.check_path(path) is None
    path[1, 1] += 1e-3
    assert scene.check_path(path).pair[1] == "floor"
