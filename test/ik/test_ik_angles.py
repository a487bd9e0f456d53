"""The kernels' own trigonometry against NumPy's, and joints that have only one limit."""

import numba
import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics._kernels.vectors import sincos
from robot_mechanics.ik import IKSolver, Posture
from robot_mechanics.ik.kernels.algebra import radians

EIGHTHS = np.pi / 8 * np.arange(-8, 9)  # where the arctangent changes its formula
ANGLES = np.concatenate([np.linspace(-np.pi, np.pi, 2001), EIGHTHS, EIGHTHS * (1 - 1e-12)])

ONE_LIMIT = """<robot name="r"><link name="base"/><link name="arm"/>
<joint name="j" type="revolute"><parent link="base"/><child link="arm"/><axis xyz="0 0 1"/>
<limit lower="-1" upper="1e16" effort="1" velocity="1"/></joint></robot>"""


@pytest.mark.parametrize("length", [1e-9, 1.0, 1e9])
def test_the_arctangent(length):
    compiled = numba.njit(lambda y, x: radians((y, x)))
    y, x = length * np.sin(ANGLES), length * np.cos(ANGLES)
    assert np.abs(np.vectorize(compiled)(y, x) - np.arctan2(y, x)).max() < 1e-15


@pytest.mark.parametrize("turns", [0, -3, 10**7])
def test_sine_and_cosine(turns):
    angles = ANGLES + 2 * np.pi * turns
    found = np.array([sincos(angle) for angle in angles]).T
    assert np.abs(found - [np.sin(angles), np.cos(angles)]).max() < 1e-15


def test_a_joint_with_one_limit_turns_the_long_way_round():
    robot = Robot.from_urdf(ONE_LIMIT, tip="arm")
    assert (robot.limits.lower[0], robot.limits.upper[0]) == (-1.0, np.inf)
    result = IKSolver(robot).solve(robot.fk([-2.0]), seed=[0.0])
    assert result.success and result.q[0] == pytest.approx(2 * np.pi - 2.0, abs=1e-5)
    residual, _ = Posture([5.0]).residual(robot, np.array([0.0]))
    assert abs(residual[0]) == pytest.approx(5.0)
