import numpy as np
import pytest

from robot_mechanics import DescriptionError, InputError, Robot
from robot_mechanics.dynamics import external_torque, torque_derivatives
from support.descriptions import ARM, INERTIAL
from support.robots import random_robot
from support.series import (
    along,
    fitted_derivatives,
    random_motion,
    torque_errors,
    two_link_errors,
)

PANDA = Robot.bundled("panda")


def test_panda_against_a_fit_of_pinocchio():
    assert torque_errors(PANDA, seeds=range(10)).max() < 1e-7


@pytest.mark.parametrize("seed", range(6))
def test_trees_with_mimic_joints_rotors_and_tilted_gravity(seed):
    robot = random_robot(seed, 12, gravity=(1.0, -3.0, -9.0))
    assert not robot.internals.tree.coupling.is_identity
    assert torque_errors(robot, seeds=range(2)).max() < 1e-7


@pytest.mark.once
def test_two_links_against_symbolic_derivatives():
    errors = two_link_errors(order=3, seeds=range(5))
    assert errors.shape == (4,) and errors.max() < 1e-7


def test_each_higher_order_is_the_derivative_of_the_one_before():
    robot = random_robot(2)
    motion = random_motion(robot, np.random.default_rng(0), 12)
    fitted = fitted_derivatives(lambda t: torque_derivatives(robot, along(motion, t)), 1)[1, :-1]
    error = np.abs(torque_derivatives(robot, motion)[1:] - fitted).max(axis=1)
    assert (error < 1e-9 * np.abs(fitted).max(axis=1)).all()


@pytest.mark.parametrize("axes", ["base", "tool"])
def test_applied_wrenches_and_their_derivatives(axes):
    robot, rng = random_robot(3, 10), np.random.default_rng(0)
    motion = random_motion(robot, rng, 6)
    wrenches = {link: rng.uniform(-9, 9, (4, 6)) for link in ("link0", "link4", "link10")}
    wrenches["link7"] = rng.uniform(-9, 9, 6)

    def torque(t):
        q, v, a = along(motion, t)[:3]
        now = {link: along(np.atleast_2d(rows), t)[0] for link, rows in wrenches.items()}
        return robot.inverse_dynamics(q, v, a) - external_torque(robot, q, now, axes=axes)

    found = torque_derivatives(robot, motion, wrenches, axes=axes)
    assert np.abs(found - fitted_derivatives(torque, 3)).max() < 1e-7


@pytest.mark.parametrize("rows", [3, 4, 5, 6, 9])
def test_a_batch_is_its_states_and_lower_orders_are_its_first_rows(rows):
    robot, rng = random_robot(1), np.random.default_rng(0)
    motions = np.array([random_motion(robot, rng, 10) for _ in range(4)])
    pushes = rng.normal(size=(4, 8, 6))
    batch = torque_derivatives(robot, motions[:, :rows], {"link5": pushes[:, : rows - 2]})
    for found, motion, push in zip(batch, motions, pushes):
        expected = torque_derivatives(robot, motion, {"link5": push})[: rows - 2]
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10)
    assert torque_derivatives(robot, motions[:0]).shape == (0, 8, robot.dof)


def test_a_payload_counts_at_once():
    robot = PANDA.copy()
    motion = random_motion(robot, np.random.default_rng(0), 3)
    bare = torque_derivatives(robot, motion)
    robot.set_payload(2.0, (0.1, 0, 0))
    loaded = torque_derivatives(robot, motion)
    np.testing.assert_allclose(loaded[0], robot.inverse_dynamics(*motion), atol=1e-11)
    assert np.abs(loaded - bare).max() > 1


@pytest.mark.parametrize("row", range(5))
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_number_that_is_not_finite_is_named(row, bad):
    motion = np.zeros((5, 7))
    motion[row, 6] = bad
    with pytest.raises(InputError, match=rf"motion\[{row}, 6\]"):
        torque_derivatives(PANDA, motion)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"motion": np.zeros((2, 7))}, "3 to 32 rows"),
        ({"motion": np.zeros((33, 7))}, "3 to 32 rows"),
        ({"motion": np.zeros((7, 5))}, r"\(rows, 7\)"),
        ({"motion": np.zeros(7)}, r"\(rows, 7\)"),
        ({"motion": np.full((4, 7), 1e200)}, "overflow"),
        ({"wrenches": [0, 0, 1, 0, 0, 0]}, "maps links"),
        ({"wrenches": {"hand": np.zeros(6)}}, "unknown frame 'hand'"),
        ({"wrenches": {"panda_link8": np.zeros((1, 6))}}, r"\(2, 6\)"),
        ({"axes": "world"}, "base, tool"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        torque_derivatives(PANDA, **{"motion": np.zeros((4, 7)), **arguments})


def test_a_robot_without_inertias_is_refused():
    robot = Robot.from_urdf(ARM.replace(INERTIAL, ""), "hand")
    with pytest.raises(DescriptionError, match="inertial"):
        torque_derivatives(robot, np.zeros((3, 2)))
