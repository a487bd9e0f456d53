"""Attached objects and the bundled hand. The judge's robot has the object as a link of its URDF."""

import numpy as np
import pytest

from robot_mechanics import InputError, Robot
from robot_mechanics.collision import Box, CollisionScene
from robot_mechanics.ik import Goal, IKSolver
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.planning import Planner
from support.contacts import Judge, densely_in_time
from support.robots import random_configuration

ARM = Robot.bundled("panda_hand")
LEFT, RIGHT = ARM.home + np.eye(7)[0], ARM.home - np.eye(7)[0]
ROD = """<link name="rod"><collision><geometry><box size="0.03 0.03 0.3"/></geometry></collision>
</link><joint name="grip" type="fixed"><parent link="panda_hand_tcp"/><child link="rod"/>
<origin xyz="0 0 0.14"/></joint></robot>"""
IN_HAND = from_xyz_rpy([0, 0, 0.14])


def cell(robot):
    """The hand passes over the fence, but the rod does not. At LEFT, it stands on the table."""
    scene = CollisionScene(robot)
    scene.add("fence", Box([0.4, 0.02, 0.35]), from_xyz_rpy([0.45, 0, 0.175]))
    scene.add("table", Box([0.2, 0.2, 0.02]), ARM.fk(LEFT) @ from_xyz_rpy([0, 0, 0.3]))
    return scene


def carrying(**options):
    scene = cell(ARM)
    scene.add("rod", Box([0.03, 0.03, 0.3]), ARM.fk(LEFT) @ IN_HAND)
    scene.attach("rod", "panda_hand", LEFT, **options)
    return scene


@pytest.fixture(scope="module")
def judge():
    return Judge(cell(Robot.from_urdf(ARM.urdf.replace("</robot>", ROD))))


@pytest.mark.once
def test_an_attached_object_collides_as_a_link_does(judge):
    scene, pairs = carrying(), set()
    for q in random_configuration(ARM, np.random.default_rng(0), 200):
        pairs.add(pair := scene.colliding_pair(q))
        assert (pair is None) == (judge.first_collision(q[None]) is None)
    assert any(pair and "rod" in pair and "panda_link" in "".join(pair) for pair in pairs)


def test_an_object_is_lifted_off_its_table_and_carried_around(judge):
    assert cell(ARM).check_path([LEFT, RIGHT]) is None
    assert carrying(touching="table").check_path([LEFT, RIGHT]).pair == ("rod", "fence")
    result = Planner(carrying(), timeout=60).plan(LEFT, RIGHT)
    assert judge.first_collision(densely_in_time(result.trajectory(), 1e-3)[1:]) is None


def test_a_detached_object_stays_where_it_was_put_and_copies_are_their_own():
    scene = carrying()
    before = scene.copy()
    scene.detach("rod", RIGHT)
    np.testing.assert_allclose(scene.obstacles["rod"].pose, ARM.fk(RIGHT) @ IN_HAND, atol=1e-12)
    assert "rod" in scene.colliding_pair(RIGHT) and scene.colliding_pair(LEFT) is None
    assert not scene.attached and before.attached == {"rod": "panda_hand"}
    assert before.colliding_pair(ARM.home) == ("rod", "fence")
    before.remove("rod")
    assert before.colliding_pair(ARM.home) is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda scene: scene.attach("cup", "panda_hand", LEFT), "cup"),
        (lambda scene: scene.attach("fence", "paw", LEFT), "paw"),
        (lambda scene: scene.attach("fence", "panda_hand", LEFT, touching=["thumb"]), "thumb"),
        (lambda scene: scene.detach("fence", LEFT), "attached.*rod"),
        (lambda scene: scene.detach("rod", LEFT[:3]), "7"),
        (lambda scene: scene.add("rod", Box([1, 1, 1])), "detach"),
    ],
)
def test_a_bad_change_changes_nothing(change, words):
    scene = carrying()
    with pytest.raises(InputError, match=words):
        change(scene)
    assert list(scene.obstacles) == ["fence", "table"] and list(scene.attached) == ["rod"]


def test_the_hand_lies_where_the_makers_description_has_it(data_dir):
    fingers = ["panda_leftfinger", "panda_rightfinger"]
    ours = Robot.bundled("panda_hand", tip=fingers)
    theirs = Robot.from_urdf(data_dir / "urdf" / "frankaEmikaPanda.urdf", fingers)
    for link in ("panda_hand", *fingers):
        q = [*LEFT, 0.03]
        np.testing.assert_allclose(ours.fk(q, link), theirs.fk(q, link), atol=1e-9)
    assert ARM.dof == 7 and np.array_equal(ARM.home, Robot.bundled("panda").home)


def test_the_limit_margin_leaves_a_finger_most_of_its_stroke():
    hand = Robot.bundled("panda_hand", tip="panda_leftfinger", base="panda_hand")
    solver = IKSolver(hand, limit_margin=0.03, timeout=60)
    assert solver.solve(Goal(hand.fk([0.035]))).success
    assert not solver.solve(Goal(hand.fk([0.039]))).success
