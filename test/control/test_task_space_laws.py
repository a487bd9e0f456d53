"""Operational-space control and Cartesian impedance, against the textbook formula and MuJoCo."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robot_mechanics import Robot
from robot_mechanics.control import (
    CartesianImpedance,
    ComputedTorque,
    JointReference,
    OperationalSpace,
    ToolReference,
)
from robot_mechanics.dynamics import dynamically_consistent_inverse
from robot_mechanics.errors import InputError
from robot_mechanics.simulation import BuiltinPlant, Plane
from support.plants import MujocoPlant
from support.robots import random_robot
from support.scenarios import STIFFNESS, WRENCH, circle, deflection, hold, press

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
BOTH = pytest.mark.parametrize("robot", [PANDA, UR5E], ids=["panda", "ur5e"])


@pytest.mark.parametrize("seed", range(3))
def test_operational_space_is_khatibs_formula(seed):
    robot, rng = random_robot(seed, 14, branching=0), np.random.default_rng(seed)
    law = OperationalSpace(robot, damp_below=1e-4, friction_compensation=0, torque_limit=np.inf)
    q, v, *rows = rng.normal(0, 0.5, (5, robot.dof))
    error, twist, acceleration, wrench = rng.normal(0, 0.3, (4, 6))
    pose = robot.fk(q)
    pose[:3, 3] += error[:3]
    pose[:3, :3] = Rotation.from_rotvec(error[3:]).as_matrix() @ pose[:3, :3]
    law.set_wrench(wrench)
    tau = law.step(q, v, ToolReference(pose, twist, acceleration, JointReference(*rows)), 1e-3)

    J, inverse = robot.jacobian(q), dynamically_consistent_inverse(robot, q)
    tool = acceleration + 60 * (twist - J @ v) + 900 * error - robot.jacobian_derivative(q, v) @ v
    posture = rows[2] + 20 * (rows[1] - v) + 100 * (rows[0] - q)
    a = inverse @ tool + (np.eye(robot.dof) - inverse @ J) @ posture
    assert tau == pytest.approx(robot.inverse_dynamics(q, v, a) + wrench @ J, rel=1e-6)


@pytest.mark.once
def test_a_circle_is_drawn_while_the_elbow_swings():
    error, path = circle(OperationalSpace(PANDA), swing=0.5)
    assert error < 5e-4
    _, calm = circle(OperationalSpace(PANDA), swing=0.0, seconds=1.0)
    assert np.abs(path[: len(calm)] - calm)[:, 2].max() > 0.3


@pytest.mark.once
@pytest.mark.parametrize(
    "kind",
    # With soft rotation springs the wrist would turn, and the elbow never straighten.
    [OperationalSpace, partial(CartesianImpedance, stiffness=[1000] * 3 + [60] * 3)],
    ids=["operational_space", "cartesian_impedance"],
)
def test_a_target_out_of_reach_stretches_the_arm_calmly(kind):
    start = np.array([0, -1.2, 0.3, -0.7, -1.5, 0])
    law, plant, pose = kind(UR5E), MujocoPlant(UR5E, start), UR5E.fk(start)
    outward = pose[:3, 3] - UR5E.fk(start, "upper_arm_link")[:3, 3]
    largest = 0.0
    for _ in range(1000):
        pose[:3, 3] += 5e-5 * outward
        hold(law, plant, 1e-3, ToolReference(pose))
        largest = max(largest, np.abs(plant.torque).max())
    hold(
        law, plant, 4.0, ToolReference(pose)
    )  # The last degrees give little reach, and come slowly.
    assert abs(plant.q[2]) < 0.01 and np.abs(plant.v).max() < 0.005 and largest < 40


@pytest.mark.parametrize("kind", [OperationalSpace, CartesianImpedance])
def test_the_torque_is_continuous_through_a_wrist_singularity(kind):
    law = kind(UR5E)

    def torque(angle):
        q = np.array([0, -1.2, 1.4, -1.0, angle, 0])
        return law.step(q, np.zeros(6), ToolReference(UR5E.fk(q + 0.002)), 1e-3)

    assert np.abs(np.diff([torque(x) for x in np.linspace(-0.3, 0.3, 600)], axis=0)).max() < 0.1
    assert torque(1e-5) == pytest.approx(torque(-1e-5), abs=1e-3)
    # At the singularity itself the lost direction is free, as it is all along for a planar arm.
    assert torque(0.0) == pytest.approx(torque(1e-5), abs=0.5)


@pytest.mark.once
@BOTH
def test_the_deflection_is_force_over_stiffness(robot):
    law = CartesianImpedance(robot, stiffness=STIFFNESS)
    assert deflection(law, WRENCH) == pytest.approx(WRENCH / STIFFNESS, rel=0.02)


@pytest.mark.once
@BOTH
@pytest.mark.parametrize("far", ["0.4 m", "half a turn"])
def test_a_far_reference_is_approached_within_the_velocity_limits(robot, far):
    law, plant, target = CartesianImpedance(robot), MujocoPlant(robot), robot.fk(robot.home)
    if far == "0.4 m":
        target[:3, 3] += [0.0, 0.32, -0.24]
    else:
        target[:3, :3] = target[:3, :3] @ Rotation.from_rotvec([0, 0, -3.1]).as_matrix()
    for _ in range(3000):
        plant.step(law.step(plant.q, plant.v, ToolReference(target), plant.dt))
        assert (np.abs(plant.v) <= robot.limits.velocity).all()
    np.testing.assert_allclose(robot.fk(plant.q), target, atol=0.03)


@pytest.mark.parametrize("ratio", [0.3, 1.0])
def test_every_mode_has_the_damping_ratio(ratio):
    law, q = CartesianImpedance(UR5E, damping_ratio=ratio), UR5E.home
    target = ToolReference(UR5E.fk(q))

    def rates(x):
        state = q + x[:6], x[6:]
        return np.r_[x[6:], UR5E.forward_dynamics(*state, law.step(*state, target, 1e-3))]

    poles = np.linalg.eigvals([(rates(dx) - rates(-dx)) / 2e-6 for dx in 1e-6 * np.eye(12)])
    assert -poles.real / np.abs(poles) == pytest.approx(ratio, abs=1e-3)


@pytest.mark.once
@pytest.mark.parametrize("plant", [BuiltinPlant, MujocoPlant])
@BOTH
def test_contact_with_a_plane_is_stable(robot, plant):
    law = CartesianImpedance(robot)
    forces = press(law, plant(robot))
    assert forces[500:].min() > 0.0
    assert forces[-500:] == pytest.approx(0.02 * law.gains["stiffness"][2], rel=0.02)


@pytest.mark.parametrize("kind", [OperationalSpace, CartesianImpedance])
def test_a_wrench_is_fed_forward(kind):
    law, plant = kind(PANDA), MujocoPlant(PANDA)
    plant.set_plane(Plane(PANDA.fk(PANDA.home)[:3, 3], [0, 0, 1]))
    law.set_wrench([0, 0, -15.0, 0, 0, 0])
    hold(law, plant, 0.5)
    assert plant.contact_force[2] == pytest.approx(15.0, rel=0.01)


def test_bad_tool_references_are_named_and_a_rounded_pose_is_taken():
    law, q, v = OperationalSpace(PANDA), PANDA.home + 0.1, np.zeros(7)
    good = ToolReference(PANDA.fk(q))
    far, mirrored = good.pose.copy(), good.pose @ np.diag([1, 1, -1, 1])
    far[0, 3] = np.inf
    for change in [{"pose": x} for x in (np.eye(3), far, mirrored, 2 * good.pose)] + [
        {"twist": [0, 0, 1]},
        {"acceleration": [np.nan] * 6},
    ]:
        with pytest.raises(InputError, match=f"reference.{next(iter(change))}"):
            law.step(q, v, replace(good, **change), 1e-3)
    rounded = law.step(q, v, ToolReference(good.pose.round(5).tolist()), 1e-3)
    assert rounded == pytest.approx(law.step(q, v, good, 1e-3), abs=0.05)
    with pytest.raises(InputError, match="follows a JointReference"):
        ComputedTorque(PANDA).step(q, v, good, 1e-3)
    with pytest.raises(InputError, match="takes no wrench"):
        ComputedTorque(PANDA).set_wrench(np.ones(6))
