"""Spatial vectors: twists, wrenches and joint screws, each as its linear and angular part."""

from typing import Any, TypeAlias

from robot_mechanics._kernels.compiling import inline
from robot_mechanics._kernels.vectors import (
    ZERO,
    Mat,
    Vec,
    add,
    compose,
    cross,
    mat,
    rotate,
    scale,
    sincos,
    turn_z,
    vec,
    z_axis,
)

Six: TypeAlias = tuple[Vec, Vec]


@inline
def six(a: Any) -> Six:
    return (a[0], a[1], a[2]), (a[3], a[4], a[5])


@inline
def put_six(array: Any, a: Six) -> None:
    array[0], array[1], array[2] = a[0]
    array[3], array[4], array[5] = a[1]


@inline
def add_six(a: Six, b: Six) -> Six:
    return add(a[0], b[0]), add(a[1], b[1])


@inline
def scale_six(factor: float, a: Six) -> Six:
    return scale(factor, a[0]), scale(factor, a[1])


@inline
def plus(a: Six, factor: float, b: Six) -> Six:
    """a + factor b"""
    return add(a[0], scale(factor, b[0])), add(a[1], scale(factor, b[1]))


@inline
def bracket(a: Six, b: Six) -> Six:
    """The rate of ``b`` when it is carried along with the twist ``a``."""
    return add(cross(a[1], b[0]), cross(a[0], b[1])), cross(a[1], b[1])


@inline
def at_point(a: Six, point: Vec) -> Vec:
    """The velocity of a point of a body with the twist ``a``."""
    return add(a[0], cross(a[1], point))


@inline
def place_body(body: Any, q: float, R_parent: Mat, origin_parent: Vec) -> tuple[Mat, Vec, Six]:
    """A body's rotation and origin, and its joint's screw, with its coordinate at `q`."""
    R = compose(R_parent, mat(body.rotation))
    origin = add(origin_parent, rotate(R_parent, vec(body.translation)))
    position, axis = body.multiplier * q + body.offset, z_axis(R)
    if body.prismatic:
        return R, add(origin, scale(position, axis)), (axis, ZERO)
    sine, cosine = sincos(position)
    return turn_z(R, sine, cosine), origin, (cross(origin, axis), axis)
