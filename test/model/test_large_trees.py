"""Trees too large for Pinocchio's scratch data."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from robot_mechanics import InputError, Robot
from robot_mechanics.dynamics import regressor
from support.descriptions import INERTIAL, LIMIT
from support.robots import random_configuration, random_robot


def chain(count):
    parts = (
        f'<link name="l{i + 1}">{INERTIAL}</link><joint name="j{i}" type="revolute">'
        f'<parent link="l{i}"/><child link="l{i + 1}"/><origin xyz="0.01 0 0"/>'
        f'<axis xyz="0 1 0"/>{LIMIT}</joint>'
        for i in range(count)
    )
    return f'<robot name="snake"><link name="l0"/>{"".join(parts)}</robot>'


@pytest.mark.parametrize("seed", range(5))
def test_the_results_are_pinocchios(seed):
    robot = random_robot(seed, 14, gravity=[3, -2, -8])
    robot.set_payload(1.5, [0.1, 0.0, 0.2])
    rng = np.random.default_rng(seed)
    q, (v, a) = random_configuration(robot, rng), rng.normal(size=(2, robot.dof))

    def results():
        for link in robot.link_names:
            yield robot.fk(q, link)
            for axes in ("base", "tool"):
                yield robot.jacobian(q, link, axes=axes)
                yield robot.jacobian_derivative(q, v, link, axes=axes)
        yield from (robot.mass_matrix(q), robot.coriolis_matrix(q, v), robot.gravity_torque(q))
        yield from (robot.inverse_dynamics(q, v, a), robot.forward_dynamics(q, v, a))

    expected = list(results())
    robot.internals.tree.is_large, robot.internals.tree.scratch = True, None
    for found, wanted in zip(results(), expected, strict=True):
        assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.once
def test_a_chain_at_the_stated_limit_works_in_little_memory(tmp_path):
    (tmp_path / "snake.urdf").write_text(chain(2000))
    program = """import re, robot_mechanics
robot = robot_mechanics.Robot.from_urdf("snake.urdf")
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(robot.fk(robot.home)[0, 3], robot.gravity_torque(robot.home)[0], peak())"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    reach, torque, kilobytes = map(float, output.split())
    assert reach == pytest.approx(20.0)
    assert torque == pytest.approx(-2 * 9.81 * sum(0.2 + 0.01 * i for i in range(2000)))
    assert kilobytes < 600_000


def test_what_only_pinocchio_computes_states_its_limit():
    with pytest.raises(InputError, match="at most 500 moving joints, not 600"):
        regressor(Robot.from_urdf(chain(600)), *np.zeros((3, 600)))
