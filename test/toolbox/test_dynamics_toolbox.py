from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from robot_mechanics import InputError, Robot, SingularityError
from robot_mechanics import dynamics as dyn
from support.robots import mujoco_model, planar_arm, random_configuration, random_robot

PANDA = Robot.bundled("panda")


def states(robot, count):
    rng = np.random.default_rng(0)
    return random_configuration(robot, rng, count), *rng.normal(size=(2, count, robot.dof))


@pytest.mark.parametrize("seed", range(8))
def test_batch_inverse_dynamics_is_pinocchios(seed):
    robot = random_robot(seed, 1 + 2 * seed, gravity=[1, -4, 8])
    motion = states(robot, 75)
    expected = [robot.inverse_dynamics(*state) for state in zip(*motion)]
    assert_allclose(dyn.batch_inverse_dynamics(robot, *motion), expected, atol=1e-10)


def test_batches_hold_for_joints_that_have_turned_many_times():
    Q, V, A = states(PANDA, 40)
    expected = [PANDA.inverse_dynamics(*state) for state in zip(1e6 * Q, V, A)]
    assert_allclose(dyn.batch_inverse_dynamics(PANDA, 1e6 * Q, V, A), expected, atol=1e-10)


def test_batches_do_not_depend_on_threads_or_memory_layout():
    motion = states(PANDA, 30_001)
    alone = dyn.batch_inverse_dynamics(PANDA, *motion, threads=1)
    columns = [np.asfortranarray(x) for x in motion]
    assert_array_equal(dyn.batch_inverse_dynamics(PANDA, *columns, threads=3), alone)
    assert_allclose(alone[-1], PANDA.inverse_dynamics(*(x[-1] for x in motion)), atol=1e-10)
    assert dyn.batch_inverse_dynamics(PANDA, *states(PANDA, 0)).shape == (0, 7)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("which", range(3))
def test_a_batch_names_a_number_that_is_not_finite(which, bad):
    motion = states(PANDA, 50)
    motion[which][41, 0] = bad
    with pytest.raises(InputError, match=rf"{'QVA'[which]}\[41, 0\] is {bad}"):
        dyn.batch_inverse_dynamics(PANDA, *motion)


def test_a_batch_refuses_unequal_lengths():
    Q, V, A = states(PANDA, 5)
    with pytest.raises(InputError, match="5, 4 and 5 rows"):
        dyn.batch_inverse_dynamics(PANDA, Q, V[1:], A)


@pytest.mark.parametrize("seed", range(5))
def test_the_regressor_gives_torque_with_rotors_and_friction(seed):
    robot = random_robot(seed, 1 + 3 * seed)
    extras = {"stiction": 1, "stribeck_velocity": 1, "offset": -0.2, "velocity_shift": 0.003}
    robot = robot.with_actuators(replace(robot.actuators, **extras))
    robot.set_payload(1.5, [0.1, 0, 0.05])
    pi = dyn.parameters(robot)
    for q, v, a in zip(*states(robot, 3)):
        expected = robot.inverse_dynamics(q, v, a) + robot.friction_torque(v)
        assert_allclose(dyn.regressor(robot, q, v, a) @ pi, expected, atol=1e-10)


def test_panda_parameters_and_their_known_rank():
    named = dict(zip(dyn.parameter_names(PANDA), dyn.parameters(PANDA), strict=True))
    assert named["panda_link3.my"] == pytest.approx(3.228604 * 0.039252)
    assert named["panda_joint2.coulomb"] == pytest.approx(0.87224 / 2)
    stacked = np.vstack([dyn.regressor(PANDA, *state) for state in zip(*states(PANDA, 40))])
    assert np.linalg.matrix_rank(stacked[:, :70]) == 43


def test_external_wrenches_against_mujoco():
    mujoco = pytest.importorskip("mujoco")
    model, q = mujoco_model(PANDA), PANDA.home + 0.2
    data, expected = mujoco.MjData(model), np.zeros(7)
    data.qpos[:] = q
    mujoco.mj_forward(model, data)
    wrenches = {"panda_link4": np.arange(6.0), PANDA.tip: np.array([3.0, 0, -9, 1, 0, 2])}
    for link, wrench in wrenches.items():
        body = data.body(link)
        mujoco.mj_applyFT(model, data, wrench[:3], wrench[3:], body.xpos, body.id, expected)
    assert_allclose(dyn.external_torque(PANDA, q, wrenches), expected, atol=1e-10)


def test_task_space_terms():
    robot = random_robot(2, 13, branching=0, gravity=[0, 0, 0])
    q, rest = states(robot, 1)[0][0], np.zeros(robot.dof)
    J, wanted = robot.jacobian(q), np.arange(6.0)
    force = dyn.task_space_inertia(robot, q) @ wanted
    assert_allclose(J @ robot.forward_dynamics(q, rest, J.T @ force), wanted, atol=1e-9)
    inverse = dyn.dynamically_consistent_inverse(robot, q)
    idle = robot.forward_dynamics(q, rest, (np.eye(robot.dof) - J.T @ inverse.T) @ (rest + 1))
    assert np.abs(idle).max() > 0.01
    assert_allclose(J @ idle, 0, atol=1e-9)


def test_task_space_inertia_at_a_singularity():
    arm, plane = planar_arm(0.5, 0.4), ("x", "y")
    with pytest.raises(SingularityError, match="only 1 of 2 directions"):
        dyn.task_space_inertia(arm, [0, 0], components=plane)
    damped = dyn.task_space_inertia(arm, [0, 0], components=plane, damping=0.1)
    assert_allclose(damped, np.diag([100, 1 / 1.01]), atol=1e-9)
