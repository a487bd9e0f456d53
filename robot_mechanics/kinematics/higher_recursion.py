"""The outward spatial recursion for joint screws and twists, to any order (arXiv 2506.10686).

Everything is in the base frame and about its origin. A quantity x is held as its Taylor terms
x⁽ᵏ⁾/k!, so the derivatives of a product are a plain convolution, without binomials:

    S_i' = V_parent × S_i        V_i = V_parent + S_i q_i'
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_mechanics._checks import Array, floats
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.screws import (
    Six,
    add_six,
    bracket,
    place_body,
    put_six,
    scale_six,
    six,
)
from robot_mechanics._kernels.vectors import (
    ZERO,
    add,
    cross,
    mat,
    rotate,
    scale,
    store,
    store_rows,
    vec,
)
from robot_mechanics.errors import InputError

Records: TypeAlias = NDArray[Any]

MOST_ROWS = 32
FACTORIALS = np.cumprod(np.maximum(np.arange(MOST_ROWS + 1.0), 1.0))
RECIPROCALS = 1.0 / np.maximum(np.arange(MOST_ROWS + 1.0), 1.0)
_OVER_FACTORIALS = 1.0 / FACTORIALS

# One row for each body and a last one, index -1, for the base.
POSE = np.dtype([("rotation", np.float64, (3, 3)), ("translation", np.float64, (3,))])
TERM = np.dtype(
    [
        ("rate", np.float64),
        ("screw", np.float64, (6,)),
        ("twist", np.float64, (6,)),
        ("wrench", np.float64, (6,)),
    ]
)


def derivative_rows(
    value: ArrayLike, columns: int, fewest: int, name: str, most: int = MOST_ROWS
) -> Array:
    """(rows, columns) or (N, rows, columns), not yet known to be finite."""
    array = floats(value, name)
    shape = array.shape
    if not (1 < len(shape) < 4 and shape[-1] == columns and fewest <= shape[-2] <= most):
        raise InputError(
            f"{name} must have shape (rows, {columns}) or (N, rows, {columns}), with a row for "
            f"each derivative and {fewest} to {most} rows, but has shape {shape}"
        )
    return array


@inline
def workspace(bodies: Records, count: int) -> tuple[Records, Records]:
    """Poses, and `count` terms for each body, with the base at rest."""
    poses = np.empty(len(bodies) + 1, POSE)
    terms = np.empty((len(bodies) + 1, count), TERM)
    for row in range(3):
        poses[-1].translation[row] = 0.0
        for column in range(3):
            poses[-1].rotation[row, column] = row == column
    for k in range(count):
        put_six(terms[-1, k].twist, (ZERO, ZERO))
    return poses, terms


@inline
def outward(bodies: Records, motion: Array, poses: Records, terms: Records, count: int) -> None:
    """Fill the poses, and `count` terms of each rate, screw and twist, from rows q, q', ..."""
    for i in range(len(bodies)):
        body = bodies[i]
        parent, column = body.parent, body.coordinate
        put_six(terms[i, 0].screw, _place(body, motion[0, column], poses[parent], poses[i]))
        for k in range(count):
            terms[i, k].rate = body.multiplier * motion[k + 1, column] * _OVER_FACTORIALS[k]
            if k:
                change = (ZERO, ZERO)
                for j in range(k):
                    carried = bracket(six(terms[parent, j].twist), six(terms[i, k - 1 - j].screw))
                    change = add_six(change, carried)
                put_six(terms[i, k].screw, scale_six(RECIPROCALS[k], change))
            twist = six(terms[parent, k].twist)
            for j in range(k + 1):
                twist = add_six(twist, scale_six(terms[i, k - j].rate, six(terms[i, j].screw)))
            put_six(terms[i, k].twist, twist)


@inline
def _place(body: Any, q: float, parent: Any, own: Any) -> Six:
    """Store the body's pose, and return its joint's screw."""
    R, origin, screw = place_body(body, q, mat(parent.rotation), vec(parent.translation))
    store_rows(own.rotation, R)
    store(own.translation, origin)
    return screw


@inline
def link_pose(poses: Records, terms: Records, body: int, placement: Array, columns: Array) -> None:
    """Fill `columns` (count, 4, 3) with the terms of a link's three axes and of its origin."""
    R = mat(poses[body].rotation)
    for c in range(4):
        is_point = 1.0 if c == 3 else 0.0
        fixed = rotate(R, (placement[0, c], placement[1, c], placement[2, c]))
        store(columns[0, c], add(fixed, scale(is_point, vec(poses[body].translation))))
        for k in range(1, len(columns)):
            change = scale(is_point, six(terms[body, k - 1].twist)[0])
            for j in range(k):
                change = add(
                    change, cross(six(terms[body, j].twist)[1], vec(columns[k - 1 - j, c]))
                )
            store(columns[k, c], scale(RECIPROCALS[k], change))


@inline
def term_at_link(terms: Records, body: int, columns: Array, k: int, of_screw: bool) -> Six:
    """Term k of a body's twist or screw, taken about the moving origin in `columns`."""
    own = six(terms[body, k].screw if of_screw else terms[body, k].twist)
    linear = own[0]
    for j in range(k + 1):
        angular = six(terms[body, j].screw if of_screw else terms[body, j].twist)[1]
        linear = add(linear, cross(angular, vec(columns[k - j, 3])))
    return linear, own[1]


@kernel
def screws_and_twists(bodies: Records, motions: Array) -> tuple[Array, Array]:
    """Derivatives (bodies + 1, N, rows - 1, 6) for motions (N, rows, dof). The base is last."""
    count = motions.shape[1] - 1
    poses, terms = workspace(bodies, count)
    screws = np.zeros((len(terms), len(motions), count, 6))
    twists = np.zeros_like(screws)
    for n in range(len(motions)):
        outward(bodies, motions[n], poses, terms, count)
        for i in range(len(bodies)):
            for k in range(count):
                put_six(screws[i, n, k], scale_six(FACTORIALS[k], six(terms[i, k].screw)))
                put_six(twists[i, n, k], scale_six(FACTORIALS[k], six(terms[i, k].twist)))
    return screws, twists


@kernel
def link_twists(bodies: Records, motions: Array, body: int, placement: Array) -> Array:
    """Derivatives (N, rows - 1, 6) of a link's twist about its own origin."""
    count = motions.shape[1] - 1
    poses, terms = workspace(bodies, count)
    columns, twists = np.empty((count, 4, 3)), np.empty((len(motions), count, 6))
    for n in range(len(motions)):
        outward(bodies, motions[n], poses, terms, count)
        link_pose(poses, terms, body, placement, columns)
        for k in range(count):
            twist = term_at_link(terms, body, columns, k, False)
            put_six(twists[n, k], scale_six(FACTORIALS[k], twist))
    return twists
