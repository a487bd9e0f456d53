"""Where each body is and how it moves. Spatial vectors are in the base frame, about its origin."""

from typing import Any

from numpy.typing import NDArray

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.screws import Six, bracket, place_body, plus
from robot_mechanics._kernels.vectors import (
    IDENTITY,
    ZERO,
    Mat,
    Vec,
    add,
    compose,
    last_column,
    mat,
    rotate,
    vec,
)

# The rows of a body's motion: its rotation, its origin, then the linear and angular part of its
# twist, its joint's screw and that screw's rate.
ORIGIN, TWIST, SCREW, SCREW_RATE, ROWS = 3, 4, 6, 8, 10


@inline
def spatial(motion: Array, body: int, row: int) -> Six:
    return vec(motion[body, row]), vec(motion[body, row + 1])


@inline
def frame_on(motion: Array, body: int, placement: Array) -> tuple[Mat, Vec]:
    """The rotation and origin of a frame at ``placement`` (4x4) on a body, or -1 for the base."""
    R, origin = IDENTITY, ZERO
    if body >= 0:
        R, origin = mat(motion[body]), vec(motion[body, ORIGIN])
    return compose(R, mat(placement)), add(origin, rotate(R, last_column(placement)))


@kernel
def find_motion(bodies: NDArray[Any], q: Array, v: Array, motion: Array) -> None:
    """Fill ``motion`` (bodies, ROWS, 3)."""
    for i in range(len(bodies)):
        body = bodies[i]
        R, origin, twist = IDENTITY, ZERO, (ZERO, ZERO)
        if body.parent >= 0:
            R, origin = mat(motion[body.parent]), vec(motion[body.parent, ORIGIN])
            twist = spatial(motion, body.parent, TWIST)
        R, origin, screw = place_body(body, q[body.coordinate], R, origin)
        twist = plus(twist, body.multiplier * v[body.coordinate], screw)
        rows = (*R, origin, *twist, *screw, *bracket(twist, screw))
        for row in range(ROWS):
            motion[i, row, 0], motion[i, row, 1], motion[i, row, 2] = rows[row]
