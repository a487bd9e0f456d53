"""The Slotine-Li regressor, and one step of adaptation.

A part is a rigid body fixed at ``placements[i]`` on the body ``carriers[i]``. Its ten parameters
are m, m c (3), and Ixx, Ixy, Iyy, Ixz, Iyz, Izz, in that frame and about its origin.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.matrices import add_scaled, cholesky, decompose, inner, solve_lower
from robot_mechanics._kernels.motion import (
    ROWS,
    SCREW,
    SCREW_RATE,
    TWIST,
    find_motion,
    frame_on,
    spatial,
)
from robot_mechanics._kernels.screws import Six, at_point, bracket, plus
from robot_mechanics._kernels.vectors import ZERO, Mat, Vec, add, cross, dot, unrotate
from robot_mechanics.model.inertia import TENSOR

# Mass, first moment and inertia each share one adaptation gain.
GROUP = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])


@inline
def _seen_from(R: Mat, origin: Vec, a: Six) -> Six:
    return unrotate(R, at_point(a, origin)), unrotate(R, a[1])


@inline
def _add_product(out: Array, joint: int, factor: float, a: Six, b: Six) -> None:
    """Add the coefficients of the ten parameters in factor aᵀ I b, with the spatial inertia I."""
    moment, x, y = add(cross(a[0], b[1]), cross(b[0], a[1])), a[1], b[1]
    xy, xz, yz = x[0] * y[1] + x[1] * y[0], x[0] * y[2] + x[2] * y[0], x[1] * y[2] + x[2] * y[1]
    terms = (dot(a[0], b[0]), *moment, x[0] * y[0], xy, x[1] * y[1], xz, yz, x[2] * y[2])
    for k in range(10):
        out[k, joint] += factor * terms[k]


@kernel
def regressor(
    bodies: NDArray[Any],
    gravity: Array,
    carriers: NDArray[np.int64],
    placements: Array,
    q: Array,
    v: Array,
    v_r: Array,
    a_r: Array,
) -> Array:
    """Y (parts, 10, dof) with Y π = M(q) a_r + C(q, v) v_r + G(q), for Christoffel's C."""
    motion, Y = np.empty((len(bodies), ROWS, 3)), np.zeros((len(carriers), 10, len(q)))
    find_motion(bodies, q, v, motion)
    for part in range(len(carriers)):
        i = carrier = carriers[part]
        if carrier < 0:
            continue
        V_r, A_r = (ZERO, ZERO), ((-gravity[0], -gravity[1], -gravity[2]), ZERO)
        while i >= 0:
            joint, ratio = bodies[i].coordinate, bodies[i].multiplier
            V_r = plus(V_r, ratio * v_r[joint], spatial(motion, i, SCREW))
            A_r = plus(A_r, ratio * a_r[joint], spatial(motion, i, SCREW))
            A_r = plus(A_r, ratio * v_r[joint], spatial(motion, i, SCREW_RATE))
            i = bodies[i].parent
        # The part needs the wrench I (A_r - V × V_r / 2) + (V ×* I V_r + V_r ×* I V) / 2.
        R, origin = frame_on(motion, carrier, placements[part])
        V, V_r = _seen_from(R, origin, spatial(motion, carrier, TWIST)), _seen_from(R, origin, V_r)
        A_r = plus(_seen_from(R, origin, A_r), -0.5, bracket(V, V_r))
        i, out = carrier, Y[part]
        while i >= 0:
            joint, ratio = bodies[i].coordinate, bodies[i].multiplier
            S = _seen_from(R, origin, spatial(motion, i, SCREW))
            _add_product(out, joint, ratio, S, A_r)
            _add_product(out, joint, -0.5 * ratio, bracket(V, S), V_r)
            _add_product(out, joint, -0.5 * ratio, bracket(V_r, S), V)
            i = bodies[i].parent
    return Y


@kernel
def make_possible(parameters: Array, heaviest: float, size: float) -> None:
    """Change a part to a real body, whose centre and spread about it are within ``size``."""
    mass = parameters[0] = min(max(parameters[0], 0.0), heaviest)
    moment = parameters[1:4]
    shrink = min(mass * size / (math.sqrt(inner(moment, moment)) + 1e-300), 1.0)
    # A body is possible exactly when its second moment of mass has no negative eigenvalue.
    spread, half_trace = np.empty((3, 3)), 0.5 * (parameters[4] + parameters[6] + parameters[9])
    for i in range(3):
        moment[i] *= shrink
    for i in range(3):
        for j in range(3):
            central = parameters[TENSOR[i, j]] + moment[i] * moment[j] / (mass + 1e-300)
            spread[i, j] = half_trace * (i == j) - central
    widest = mass * size**2
    if cholesky(spread)[2, 2] > 0.0 and spread[0, 0] + spread[1, 1] + spread[2, 2] <= widest:
        return
    # Shifted to be positive definite, it has its eigenvalues for singular values.
    shift = 2.0 * math.sqrt(inner(spread.ravel(), spread.ravel()))
    for i in range(3):
        spread[i, i] += shift
    axes, values = decompose(spread)
    for i in range(3):
        for j in range(3):
            spread[i, j] = moment[i] * moment[j] / (mass + 1e-300)
            for k in range(3):
                spread[i, j] += min(max(values[k] - shift, 0.0), widest) * axes[k, i] * axes[k, j]
    trace = spread[0, 0] + spread[1, 1] + spread[2, 2]
    for i in range(3):
        for j in range(3):
            parameters[TENSOR[i, j]] = trace * (i == j) - spread[i, j]


@kernel
def sensitivity(Y: Array, L: Array) -> Array:
    """The trace of Yᵀ M⁻¹ Y over each group of one part, where M = L Lᵀ.

    Times the group's gain, it bounds the squared frequency at which that group can oscillate.
    """
    traces, rows = np.zeros(3), Y.copy()
    for k in range(10):
        solve_lower(L, rows[k])
        traces[GROUP[k]] += inner(rows[k], rows[k])
    return traces


@kernel
def adapt(
    Y: Array, M: Array, s: Array, dt: float, fastest: float, tuning: Array, estimates: Array
) -> None:
    """π += dt Γ Yᵀ s. A row of ``tuning`` is a part's three gains, largest mass and size.

    A group's gain is cut where it would give a squared frequency above ``fastest``.
    """
    L = cholesky(M)
    for part in range(len(Y)):
        if tuning[part, 0] == 0.0:
            continue
        traces = sensitivity(Y[part], L)
        for k in range(10):
            gain = min(tuning[part, GROUP[k]], fastest / (traces[GROUP[k]] + 1e-300))
            estimates[part, k] += dt * gain * inner(Y[part, k], s)
        make_possible(estimates[part], tuning[part, 3], tuning[part, 4])


@kernel
def torque(Y: Array, fixed: Array, estimates: Array, armature: Array, a: Array) -> Array:
    """Y (fixed + estimates), and what the rotors need."""
    tau = np.empty(len(a))
    for j in range(len(a)):
        tau[j] = armature[j] * a[j]
    for part in range(len(Y)):
        for k in range(10):
            add_scaled(tau, fixed[part, k] + estimates[part, k], Y[part, k])
    return tau


@kernel
def sliding(
    q: Array,
    v: Array,
    q_d: Array,
    v_d: Array,
    a_d: Array,
    slope: Array,
    kd: float,
    dead_zone: Array,
    share: float,
    mean: Array,
) -> tuple[Array, Array, Array, Array, bool]:
    """s, v_r, a_r, a_r + kd s, and whether the running ``mean`` of s is outside the dead zone."""
    rows, outside = np.empty((4, len(q))), False
    for j in range(len(q)):
        rows[1, j] = v_d[j] + slope[j] * (q_d[j] - q[j])
        rows[0, j] = s = rows[1, j] - v[j]
        rows[2, j] = a_d[j] + slope[j] * (v_d[j] - v[j])
        rows[3, j] = rows[2, j] + kd * s
        mean[j] += share * (s - mean[j])
        outside |= abs(mean[j]) > dead_zone[j]
    return rows[0], rows[1], rows[2], rows[3], outside
