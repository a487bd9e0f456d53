"""Higher-order IK: the Taylor terms of q' = Jᵀ λ and J q' + damping² λ = V, order by order.

Term k of J depends on q only up to q⁽ᵏ⁾, so each order is linear in its own unknowns, and has the
same matrix as the first.
"""

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.screws import add_six, put_six, scale_six, six
from robot_mechanics.kinematics.higher_recursion import (
    FACTORIALS,
    Records,
    link_pose,
    outward,
    term_at_link,
    workspace,
)


@kernel
def solve_orders(
    bodies: Records,
    body: int,
    placement: Array,
    twists: Array,
    inverse: Array,
    gram_inverse: Array,
    square: float,
    motion: Array,
) -> None:
    """Fill `motion` below its first row. `inverse` is Jᵀ G, where G = (J Jᵀ + square I)⁻¹."""
    count, dof = len(twists), motion.shape[1]
    poses, terms = workspace(bodies, count)
    columns, J = np.empty((count, 4, 3)), np.zeros((count, 6, dof))
    rates, multipliers, missing = np.zeros((count, dof)), np.zeros((count, 6)), np.empty(6)
    for k in range(count):
        outward(bodies, motion, poses, terms, k + 1)
        link_pose(poses, terms, body, placement, columns[: k + 1])
        _jacobian_term(bodies, terms, body, columns, k, J[k])
        for j in range(k):
            _add_product(rates[k], 1.0, J[k - j].T, multipliers[j])
        # The second pass removes rounding, which grows with the square of J's condition number.
        for _ in range(2):
            for c in range(6):
                missing[c] = twists[k, c] / FACTORIALS[k] - square * multipliers[k, c]
            for j in range(k + 1):
                _add_product(missing, -1.0, J[k - j], rates[j])
            _add_product(rates[k], 1.0, inverse, missing)
            _add_product(multipliers[k], 1.0, gram_inverse, missing)
        for i in range(dof):
            motion[k + 1, i] = FACTORIALS[k] * rates[k, i]


@inline
def _jacobian_term(
    bodies: Records, terms: Records, body: int, columns: Array, k: int, J: Array
) -> None:
    while body >= 0:
        joint = bodies[body]
        column = J[:, joint.coordinate]
        screw = scale_six(joint.multiplier, term_at_link(terms, body, columns, k, True))
        put_six(column, add_six(six(column), screw))
        body = joint.parent


@inline
def _add_product(total: Array, sign: float, A: Array, x: Array) -> None:
    for row in range(len(total)):
        for column in range(len(x)):
            total[row] += sign * A[row, column] * x[column]
