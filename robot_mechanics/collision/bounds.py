"""The broad phase: where every part is, and a cheap lower bound on each pair's distance."""

import math
from typing import Any

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.screws import place_body
from robot_mechanics._kernels.vectors import (
    Vec,
    add,
    compose,
    last_column,
    mat,
    rotate,
    store,
    store_pose,
    sub,
    unrotate,
    vec,
)

PART = np.dtype(
    [
        ("body", np.int64),  # -1 for the base, which also carries the obstacles
        ("rotation", np.float64, (3, 3)),  # the shape in its body
        ("translation", np.float64, (3,)),
        ("centre", np.float64, (3,)),  # of a box and a sphere around the shape, in its own frame
        ("half_size", np.float64, (3,)),
        ("radius", np.float64),
    ],
    align=True,
)


@inline
def _distance_to_box(point: Vec, pose: Array, centre: Vec, half_size: Vec) -> float:
    local = unrotate(mat(pose), sub(point, centre))
    square = 0.0
    for axis in range(3):
        square += max(abs(local[axis]) - half_size[axis], 0.0) ** 2
    return math.sqrt(square)


@kernel
def place(
    bodies: Any, parts: Any, pairs: Any, q: Array, X_bodies: Array, X_parts: Array, bounds: Array
) -> None:
    """Fill the poses (3x4) and `bounds`. The last of `X_bodies` is the base, and is given."""
    for i in range(len(bodies)):
        body = bodies[i]
        parent = X_bodies[body.parent]
        R, p, _ = place_body(body, q[body.coordinate], mat(parent), last_column(parent))
        store_pose(X_bodies[i], R, p)
    centres = np.empty((len(parts), 3))
    for i in range(len(parts)):
        part = parts[i]
        carrier = X_bodies[part.body]
        R = compose(mat(carrier), mat(part.rotation))
        p = add(last_column(carrier), rotate(mat(carrier), vec(part.translation)))
        store_pose(X_parts[i], R, p)
        store(centres[i], add(p, rotate(R, vec(part.centre))))
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        A, B = vec(centres[a]), vec(centres[b])
        bounds[i] = max(
            _distance_to_box(A, X_parts[b], B, vec(parts[b].half_size)) - parts[a].radius,
            _distance_to_box(B, X_parts[a], A, vec(parts[a].half_size)) - parts[b].radius,
        )
