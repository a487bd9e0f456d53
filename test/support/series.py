"""Independent references for higher derivatives: polynomial fits and symbolic algebra."""

from math import factorial

import numpy as np
from numpy.polynomial import chebyshev

from robot_mechanics import Robot
from robot_mechanics.dynamics import torque_derivatives
from robot_mechanics.kinematics import joint_derivatives, twist_derivatives
from support.robots import random_configuration


def random_motion(robot, rng, rows):
    """A pose within the limits, and derivatives within ±1."""
    return np.vstack([random_configuration(robot, rng), rng.uniform(-1, 1, (rows - 1, robot.dof))])


def along(rows, t):
    """The derivatives at time t of the polynomial that has `rows` as its derivatives at 0."""
    weights = np.array([t**k / factorial(k) for k in range(len(rows))])
    return np.array([weights[: len(rows) - k] @ rows[k:] for k in range(len(rows))])


def fitted_derivatives(function, order, span=0.4, degree=24):
    """The derivatives at t = 0 of a Chebyshev fit to function(t) over ±span."""
    nodes = chebyshev.chebpts1(4 * degree)
    values = np.array([function(span * node) for node in nodes])
    fit = chebyshev.chebfit(nodes, values.reshape(len(nodes), -1), degree)
    rows = [chebyshev.chebval(0.0, chebyshev.chebder(fit, k)) / span**k for k in range(order + 1)]
    return np.reshape(rows, (order + 1, *values.shape[1:]))


def torque_errors(robot, seeds):
    """The largest error of orders 0 to 3, against a fit of Pinocchio's torque along the motion."""

    def error(seed):
        motion = random_motion(robot, np.random.default_rng(seed), 6)
        fitted = fitted_derivatives(lambda t: robot.inverse_dynamics(*along(motion, t)[:3]), 3)
        return np.abs(torque_derivatives(robot, motion) - fitted).max(axis=1)

    return np.max([error(seed) for seed in seeds], axis=0)


def two_link_errors(order, seeds):
    """The largest error of each order, against Lagrange's equations differentiated by SymPy."""
    import sympy

    lengths, masses, gravity = (0.8, 0.6), (2.0, 1.5), 9.81
    q = sympy.Matrix(order + 3, 2, lambda k, joint: sympy.Symbol(f"q{k}_{joint}"))

    def rate(expression):
        return sum(expression.diff(low) * high for low, high in zip(q[:-2], q[2:]))

    x = y = angle = lagrangian = 0
    for joint, (length, mass) in enumerate(zip(lengths, masses)):
        angle += q[0, joint]
        x, y = x + length * sympy.cos(angle), y + length * sympy.sin(angle)
        lagrangian += mass * ((rate(x) ** 2 + rate(y) ** 2) / 2 - gravity * y)
    rows = [[rate(lagrangian.diff(q[1, j])) - lagrangian.diff(q[0, j]) for j in range(2)]]
    for _ in range(order):
        rows.append([rate(sympy.expand(torque)) for torque in rows[-1]])
    symbolic = sympy.lambdify(list(q), rows, cse=True)

    table = [{"a": length, "mass": mass} for length, mass in zip(lengths, masses)]
    robot = Robot.from_dh(table, convention="standard", angles="radians", gravity=(0, -gravity, 0))
    motions = [random_motion(robot, np.random.default_rng(seed), order + 3) for seed in seeds]
    exact = [symbolic(*motion.ravel()) for motion in motions]
    return np.abs(torque_derivatives(robot, motions) - exact).max(axis=(0, 2))


def round_trip_errors(robot, seeds):
    """The largest error of V to V''' after IK and then FK, for each random pose and twist."""

    def error(seed):
        rng = np.random.default_rng(seed)
        motion = random_motion(robot, rng, 5)
        twists = twist_derivatives(robot, motion)
        return np.abs(
            twist_derivatives(robot, joint_derivatives(robot, motion[0], twists)) - twists
        )

    return np.array([error(seed).max() for seed in seeds])
