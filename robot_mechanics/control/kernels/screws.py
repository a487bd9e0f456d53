"""Where each body is and how it moves. Spatial vectors are in the base frame, about its origin."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from robot_mechanics._checks import Array
from robot_mechanics._spatial import (
    IDENTITY,
    ZERO,
    Mat,
    Vec,
    add,
    compose,
    cross,
    inline,
    kernel,
    mat,
    rotate,
    scale,
    sincos,
    turn_z,
    vec,
    z_axis,
)

Spatial: TypeAlias = tuple[Vec, Vec]

# The rows of a body's motion: its rotation, its origin, then the linear and angular part of its
# twist, its joint's screw and that screw's rate.
ORIGIN, TWIST, SCREW, SCREW_RATE, ROWS = 3, 4, 6, 8, 10


@inline
def spatial(motion: Array, body: int, row: int) -> Spatial:
    return vec(motion[body, row]), vec(motion[body, row + 1])


@inline
def plus(a: Spatial, factor: float, b: Spatial) -> Spatial:
    """a + factor b"""
    return add(a[0], scale(factor, b[0])), add(a[1], scale(factor, b[1]))


@inline
def bracket(a: Spatial, b: Spatial) -> Spatial:
    """The rate of ``b`` when it is carried along with the twist ``a``."""
    return add(cross(a[1], b[0]), cross(a[0], b[1])), cross(a[1], b[1])


@inline
def at_point(a: Spatial, point: Vec) -> Vec:
    """The velocity of a point of a body with the twist ``a``."""
    return add(a[0], cross(a[1], point))


@inline
def frame_on(motion: Array, body: int, placement: Array) -> tuple[Mat, Vec]:
    """The rotation and origin of a frame at ``placement`` (4x4) on a body, or -1 for the base."""
    R, origin = IDENTITY, ZERO
    if body >= 0:
        R, origin = mat(motion[body]), vec(motion[body, ORIGIN])
    offset = placement[0, 3], placement[1, 3], placement[2, 3]
    return compose(R, mat(placement)), add(origin, rotate(R, offset))


@kernel
def find_motion(bodies: NDArray[Any], q: Array, v: Array, motion: Array) -> None:
    """Fill ``motion`` (bodies, ROWS, 3)."""
    for i in range(len(bodies)):
        body = bodies[i]
        R, origin, twist = IDENTITY, ZERO, (ZERO, ZERO)
        if body.parent >= 0:
            R, origin = mat(motion[body.parent]), vec(motion[body.parent, ORIGIN])
            twist = spatial(motion, body.parent, TWIST)
        origin = add(origin, rotate(R, vec(body.translation)))
        R = compose(R, mat(body.rotation))
        position, axis = body.multiplier * q[body.coordinate] + body.offset, z_axis(R)
        if body.prismatic:
            origin, screw = add(origin, scale(position, axis)), (axis, ZERO)
        else:
            sine, cosine = sincos(position)
            R, screw = turn_z(R, sine, cosine), (cross(origin, axis), axis)
        twist = plus(twist, body.multiplier * v[body.coordinate], screw)
        rows = (*R, origin, *twist, *screw, *bracket(twist, screw))
        for row in range(ROWS):
            motion[i, row, 0], motion[i, row, 1], motion[i, row, 2] = rows[row]
