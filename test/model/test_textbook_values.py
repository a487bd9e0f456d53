"""Values that any robotics textbook gives, and the published numbers of the bundled arms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from robot_mechanics import Robot
from robot_mechanics.kinematics import manipulability, singularity
from robot_mechanics.model.transforms import from_xyz_rpy
from support.robots import planar_arm, random_configuration


def standard(rows, **options):
    return Robot.from_dh(rows, convention="standard", angles="degrees", **options)


def test_planar_arm_tip():
    tip = planar_arm(0.8, 0.6).fk(np.radians([30, 45]))
    assert_allclose(tip[:3, 3], [0.8481, 0.9796, 0], atol=5e-5)


@pytest.mark.parametrize("elbow", [0, 0.3, 1.7, -2.0, np.pi])
def test_planar_arm_determinant(elbow):
    arm, q = planar_arm(0.5, 0.4), [0.7, elbow]
    assert np.linalg.det(arm.jacobian(q)[:2]) == pytest.approx(0.2 * np.sin(elbow), abs=1e-14)
    assert manipulability(arm, q, components="linear") == pytest.approx(abs(0.2 * np.sin(elbow)))
    assert singularity(arm, q, components="linear").is_singular == (elbow in (0, np.pi))


def test_gravity_torque_of_one_link():
    arm = standard([{"a": 1, "mass": 2, "com": [-0.5, 0, 0]}], gravity=[0, -9.81, 0])
    assert_allclose(arm.gravity_torque([0]), [9.81])
    assert_allclose(arm.gravity_torque([np.pi / 2]), [0], atol=1e-14)
    assert_allclose(arm.mass_matrix([0]), [[0.5]])
    assert_allclose(arm.coriolis_matrix([0], [1]), [[0]])


def test_point_in_a_turned_frame():
    turned = from_xyz_rpy((3, 1, 4), (0, 0, np.pi / 2))
    assert_allclose(standard([{}], tool=turned).fk([0]) @ [2, 0, 1, 1], [3, 3, 5, 1])


def test_jacobian_column():
    arm = standard([{}], tool=from_xyz_rpy((0.4, 0.3, 0)))
    assert_allclose(arm.jacobian([0]), np.c_[[-0.3, 0.4, 0, 0, 0, 1]])


def test_scara_carries_its_weight_on_the_slide_alone():
    scara = standard(
        [
            {"a": 0.4, "d": 0.3, "mass": 4},
            {"a": 0.3, "alpha": 180, "mass": 3},
            {"type": "prismatic", "lower": 0, "upper": 0.2, "mass": 1.5},
            {"mass": 0.5, "com": [0.02, 0, 0]},
        ]
    )
    assert_allclose(scara.gravity_torque([0.4, -1.1, 0.1, 2]), [0, 0, -2 * 9.81, 0], atol=1e-12)


def test_panda_is_its_published_dh_table():
    a = [0, 0, 0, 0.0825, -0.0825, 0, 0.088]
    d = [0.333, 0, 0.316, 0, 0.384, 0, 0.107]
    alpha = [0, -90, 90, 90, -90, 90, 90]
    rows = [{"a": x, "d": y, "alpha": z} for x, y, z in zip(a, d, alpha)]
    table = Robot.from_dh(rows, convention="modified", angles="degrees")
    panda = Robot.bundled("panda")
    for q in random_configuration(panda, np.random.default_rng(0), 5):
        assert_allclose(panda.fk(q), table.fk(q), atol=1e-12)


def test_ur5e_is_its_published_dh_table():
    a = [0, -0.425, -0.3922, 0, 0, 0]
    d = [0.1625, 0, 0, 0.1333, 0.0997, 0.0996]
    alpha = [90, 0, 0, 90, -90, 0]
    table = standard([{"a": x, "d": y, "alpha": z} for x, y, z in zip(a, d, alpha)])
    ur5e = Robot.bundled("ur5e", base="base")
    for q in random_configuration(ur5e, np.random.default_rng(0), 5):
        assert_allclose(ur5e.fk(q), table.fk(q), atol=1e-12)


def test_panda_friction_is_the_published_sigmoid():
    p1 = np.array([0.54615, 0.87224, 0.64068, 1.2794, 0.83904, 0.30301, 0.56489])
    p2 = np.array([5.1181, 9.0657, 10.136, 5.5903, 8.3469, 17.133, 10.336])
    p3 = np.array([0.039533, 0.025882, -0.04607, 0.036194, 0.026226, -0.021047, 0.0035526])
    panda = Robot.bundled("panda")
    for v in (-2, -0.1, 0, 0.03, 1):
        published = p1 / (1 + np.exp(-p2 * (v + p3))) - p1 / (1 + np.exp(-p2 * p3))
        assert_allclose(panda.friction_torque(np.full(7, v)), published, atol=1e-11)
