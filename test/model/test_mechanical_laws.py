"""Laws that hold on any tree, with every kind of joint."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from robot_mechanics.dynamics import kinetic_energy, potential_energy
from support.differences import gradient, pose_rate, rate
from support.robots import random_configuration, random_robot


@pytest.fixture(params=[*range(10), "no mimic", "one joint"])
def case(request):
    if request.param == "no mimic":
        robot = random_robot(0, kinds=("revolute", "prismatic", "continuous", "fixed"))
    elif request.param == "one joint":
        robot = random_robot(0, 1)
    else:
        robot = random_robot(request.param, 11, gravity=[3, -2, -8])
    rng = np.random.default_rng(1)
    return robot, random_configuration(robot, rng), *rng.normal(size=(2, robot.dof))


def test_jacobian_is_the_rate_of_the_pose(case):
    robot, q, v, _ = case
    for link in robot.link_names:
        twist = pose_rate(lambda x, link=link: robot.fk(x, link), q, v)
        assert_allclose(robot.jacobian(q, link) @ v, twist, atol=1e-7)
        in_tool = (twist.reshape(2, 3) @ robot.fk(q, link)[:3, :3]).ravel()
        assert_allclose(robot.jacobian(q, link, axes="tool") @ v, in_tool, atol=1e-7)


@pytest.mark.parametrize("axes", ["base", "tool"])
def test_jacobian_derivative(case, axes):
    robot, q, v, _ = case
    expected = rate(lambda x: robot.jacobian(x, axes=axes), q, v)
    assert_allclose(robot.jacobian_derivative(q, v, axes=axes), expected, atol=1e-7)


def test_forward_dynamics_undoes_inverse_dynamics(case):
    robot, q, v, a = case
    assert_allclose(robot.forward_dynamics(q, v, robot.inverse_dynamics(q, v, a)), a, atol=1e-9)


def test_terms_add_up_to_inverse_dynamics(case):
    robot, q, v, a = case
    terms = robot.mass_matrix(q) @ a + robot.coriolis_matrix(q, v) @ v + robot.gravity_torque(q)
    assert_allclose(terms, robot.inverse_dynamics(q, v, a), atol=1e-10)


def test_mass_matrix_is_symmetric_and_positive(case):
    robot, q, _, _ = case
    M = robot.mass_matrix(q)
    assert_allclose(M, M.T, atol=1e-12)
    assert np.linalg.eigvalsh(M)[0] > 0


def test_coriolis_matrix_is_christoffels(case):
    robot, q, v, _ = case
    dM = gradient(robot.mass_matrix, q)
    symbols = (dM + dM.transpose(0, 2, 1) - dM.transpose(2, 1, 0)) / 2
    C = robot.coriolis_matrix(q, v)
    assert_allclose(C, symbols @ v, atol=1e-6)
    skew = dM @ v - 2 * C
    assert_allclose(skew, -skew.T, atol=1e-6)


def test_gravity_is_the_gradient_of_potential_energy(case):
    robot, q, _, _ = case
    slope = gradient(lambda x: potential_energy(robot, x), q)
    assert_allclose(robot.gravity_torque(q), slope, atol=1e-6)


def test_energy_is_conserved_without_friction(case):
    robot, q, v, _ = case

    def motion(_, state):
        position, velocity = np.split(state, 2)
        return np.r_[velocity, robot.forward_dynamics(position, velocity, np.zeros(robot.dof))]

    end = solve_ivp(motion, (0, 0.5), np.r_[q, v], "DOP853", rtol=1e-11, atol=1e-11).y[:, -1]
    q_end, v_end = np.split(end, 2)
    gained = kinetic_energy(robot, q_end, v_end) - kinetic_energy(robot, q, v)
    assert abs(gained) > 1e-3
    lost = potential_energy(robot, q) - potential_energy(robot, q_end)
    assert gained == pytest.approx(lost, abs=1e-6)


def test_results_are_the_callers_own(case):
    robot, q, v, a = case
    calls = [
        robot.fk,
        robot.jacobian,
        robot.mass_matrix,
        robot.gravity_torque,
        lambda x: robot.coriolis_matrix(x, v),
        lambda x: robot.jacobian_derivative(x, v),
        lambda x: robot.inverse_dynamics(x, v, a),
        lambda x: robot.forward_dynamics(x, v, a),
    ]
    results = [call(q) for call in calls]
    kept = [result.copy() for result in results]
    for call in calls:
        call(q + 1)
    for call, result, copy in zip(calls[::-1], results[::-1], kept[::-1]):
        assert_allclose(result, copy, rtol=0)
        assert_allclose(call(q), copy, atol=1e-12)
