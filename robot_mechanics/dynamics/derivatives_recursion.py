"""The inward spatial recursion for torque derivatives, on the outward one's Taylor terms.

    M_i' = V_i ×* M_i - M_i V_i ×     W_i = (M_i V_i)' + the children's W     tau_i = S_i · W_i

M is held as its ten free numbers: mass, first moment h and inertia I about the base's origin.
"""

from typing import Any, TypeAlias

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, is_finite, kernel
from robot_mechanics._kernels.screws import Six, add_six, put_six, scale_six, six
from robot_mechanics._kernels.vectors import (
    ZERO,
    Mat,
    Vec,
    add,
    compose,
    cross,
    dot,
    mat,
    rotate,
    scale,
    store,
    sub,
    transpose,
    vec,
)
from robot_mechanics.kinematics.higher_recursion import (
    FACTORIALS,
    RECIPROCALS,
    Records,
    link_pose,
    outward,
    workspace,
)

Symmetric: TypeAlias = Six  # xx, yy, zz, then yz, zx, xy

_INERTIA = np.dtype([("first_moment", np.float64, (3,)), ("rotational", np.float64, (6,))])


@kernel
def inertial_torques(bodies: Records, gravity: Array, motions: Array, tau: Array) -> bool:
    """Fill `tau` from `motions`, each one state or a batch. False if a result is not finite."""
    count, dof = motions.shape[-2] - 1, motions.shape[-1]
    states, torques = motions.reshape(-1, count + 1, dof), tau.reshape(-1, count - 1, dof)
    poses, terms = workspace(bodies, count)
    inertias = np.empty(count, _INERTIA)
    # Gravity is an upward acceleration of the base.
    put_six(terms[-1, 1].twist, (scale(-1.0, vec(gravity)), ZERO))
    for n in range(len(states)):
        _one_state(bodies, states[n], poses, terms, inertias, torques[n], count)
    return is_finite(tau.sum())


@kernel
def subtract_applied(
    bodies: Records,
    motions: Array,
    carriers: Records,
    placements: Array,
    wrenches: Array,
    in_link_axes: bool,
    tau: Array,
) -> None:
    """Take from `tau` (N, rows, dof) what `wrenches` (links, N, rows, 6) at links' origins give."""
    count = tau.shape[1]
    poses, terms = workspace(bodies, count)
    columns, applied = np.empty((count, 4, 3)), np.empty((count, 6))
    for n in range(len(motions)):
        outward(bodies, motions[n], poses, terms, count)
        for i in range(len(terms)):
            for k in range(count):
                put_six(terms[i, k].wrench, (ZERO, ZERO))
        for link, i in enumerate(carriers):
            link_pose(poses, terms, i, placements[link], columns)
            for k in range(count):
                put_six(applied[k], _in_base_axes(wrenches[link, n], columns, k, in_link_axes))
                force, moment = six(applied[k])
                for j in range(k + 1):
                    moment = add(moment, cross(vec(columns[j, 3]), vec(applied[k - j])))
                needed = scale_six(-1.0, (force, moment))
                put_six(terms[i, k].wrench, add_six(six(terms[i, k].wrench), needed))
        _inward(bodies, terms, tau[n], count)


@inline
def _in_base_axes(wrench: Array, columns: Array, k: int, in_link_axes: bool) -> Six:
    """Term k of a wrench that is given as rows of derivatives."""
    if not in_link_axes:
        return scale_six(1.0 / FACTORIALS[k], six(wrench[k]))
    term = (ZERO, ZERO)
    for j in range(k + 1):
        force, moment = scale_six(1.0 / FACTORIALS[j], six(wrench[j]))
        R = transpose(mat(columns[k - j]))
        term = add_six(term, (rotate(R, force), rotate(R, moment)))
    return term


@inline
def _one_state(
    bodies: Records,
    motion: Array,
    poses: Records,
    terms: Records,
    inertias: Records,
    tau: Array,
    count: int,
) -> None:
    outward(bodies, motion, poses, terms, count)
    for i in range(len(bodies)):
        body = bodies[i]
        _place_inertia(body, poses[i], inertias[0])
        for k in range(1, count):
            _inertia_term(body.mass, terms, i, inertias, k)
            momentum = _momentum_term(body.mass, terms, i, inertias, k)
            put_six(terms[i, k - 1].wrench, scale_six(float(k), momentum))
            tau[k - 1, body.coordinate] += body.armature * motion[k + 1, body.coordinate]
    _inward(bodies, terms, tau, count - 1)


@inline
def _inward(bodies: Records, terms: Records, tau: Array, count: int) -> None:
    """Add to `tau` what the joints must give for `count` terms of the bodies' own wrenches."""
    for i in range(len(bodies) - 1, -1, -1):
        body = bodies[i]
        for k in range(count):
            torque = 0.0
            for j in range(k + 1):
                screw, wrench = six(terms[i, j].screw), six(terms[i, k - j].wrench)
                torque += dot(screw[0], wrench[0]) + dot(screw[1], wrench[1])
            tau[k, body.coordinate] += body.multiplier * FACTORIALS[k] * torque
            if body.parent >= 0:
                above = terms[body.parent, k]
                put_six(above.wrench, add_six(six(above.wrench), six(terms[i, k].wrench)))


@inline
def _place_inertia(body: Any, pose: Any, inertia: Any) -> None:
    R, origin = mat(pose.rotation), vec(pose.translation)
    turned = compose(compose(R, mat(body.inertia)), transpose(R))
    moment = rotate(R, vec(body.first_moment))
    shift = _shifted(origin, add(moment, scale(body.mass / 2, origin)))
    store(inertia.first_moment, add(moment, scale(body.mass, origin)))
    put_six(inertia.rotational, add_six(scale_six(0.5, _plus_transpose(turned)), shift))


@inline
def _inertia_term(mass: float, terms: Records, i: int, inertias: Records, k: int) -> None:
    """h' = m v + ω × h and I' = [ω] I - I [ω] - [v][h] - [h][v]"""
    moment, rotational = scale(mass, six(terms[i, k - 1].twist)[0]), (ZERO, ZERO)
    for j in range(k):
        v, omega = six(terms[i, k - 1 - j].twist)
        h, I = vec(inertias[j].first_moment), _full(six(inertias[j].rotational))
        swept = cross(omega, I[0]), cross(omega, I[1]), cross(omega, I[2])
        moment = add(moment, cross(omega, h))
        rotational = add_six(rotational, add_six(_plus_transpose(swept), _shifted(v, h)))
    store(inertias[k].first_moment, scale(RECIPROCALS[k], moment))
    put_six(inertias[k].rotational, scale_six(RECIPROCALS[k], rotational))


@inline
def _momentum_term(mass: float, terms: Records, i: int, inertias: Records, k: int) -> Six:
    """M V = (m v + ω × h, I ω + h × v)"""
    linear, angular = scale(mass, six(terms[i, k].twist)[0]), ZERO
    for j in range(k + 1):
        v, omega = six(terms[i, k - j].twist)
        h, I = vec(inertias[j].first_moment), _full(six(inertias[j].rotational))
        linear = add(linear, cross(omega, h))
        angular = add(angular, add(rotate(I, omega), cross(h, v)))
    return linear, angular


@inline
def _shifted(a: Vec, b: Vec) -> Symmetric:
    """-[a][b] - [b][a], the parallel-axis term."""
    diagonal, off = _plus_transpose((scale(a[0], b), scale(a[1], b), scale(a[2], b)))
    x, y, z = diagonal
    return (y + z, z + x, x + y), sub(ZERO, off)


@inline
def _plus_transpose(A: Mat) -> Symmetric:
    diagonal = scale(2.0, (A[0][0], A[1][1], A[2][2]))
    return diagonal, (A[1][2] + A[2][1], A[2][0] + A[0][2], A[0][1] + A[1][0])


@inline
def _full(A: Symmetric) -> Mat:
    (xx, yy, zz), (yz, zx, xy) = A
    return (xx, xy, zx), (xy, yy, yz), (zx, yz, zz)
