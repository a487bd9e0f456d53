"""The error of each goal at `w.q`, and its Jacobian."""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.vectors import (
    IDENTITY,
    ZERO,
    Mat,
    Vec,
    add,
    compose,
    cross,
    dot,
    last_column,
    mat,
    rotate,
    rotation_vector,
    scale,
    sincos,
    store,
    store_rows,
    sub,
    transpose,
    turn_z,
    unrotate,
    vec,
    z_axis,
)
from robot_mechanics.ik.kernels.algebra import add_outer, scaled, turn
from robot_mechanics.ik.kernels.workspace import POSITION, ROTATION, Workspace

# A tolerance above this (m or rad) is room to move in, not merely a place to stop.
ROOMY = 1e-3
# The solver aims at this share of such a tolerance, so that it ends inside.
_AIM = 0.9


@inline
def tip_pose(w: Workspace, goal: int) -> tuple[Mat, Vec]:
    """Forward kinematics, which leaves each joint's axis and origin in the workspace."""
    R, p = IDENTITY, ZERO
    for link in range(w.first_link[goal], w.first_link[goal + 1]):
        position = w.multiplier[link] * w.q[w.coordinate[link]] + w.offset[link]
        p = add(p, rotate(R, vec(w.translation[link])))
        R = compose(R, mat(w.rotation[link]))
        store(w.axis[link], z_axis(R))
        store(w.origin[link], p)
        if w.prismatic[link]:
            p = add(p, scale(position, z_axis(R)))
        else:
            sine, cosine = sincos(position)
            R = turn_z(R, sine, cosine)
    tool = w.tool[goal]
    return compose(R, mat(tool)), add(p, rotate(R, last_column(tool)))


@routine
def measure(w: Workspace) -> float:
    """Set `w.error` (target less actual) and `w.within`, and return the squared error."""
    w.within = True
    w.position_error = w.rotation_error = cost = 0.0
    for goal in range(w.goals):
        R, p = tip_pose(w, goal)
        store(w.tip[goal], p)
        R_target = mat(w.target[goal])
        linear = sub(last_column(w.target[goal]), p)
        angular, angle = rotation_vector(compose(R_target, transpose(R)))
        if w.shaped[goal]:
            linear, angular = _use_tolerances(w, goal, R, linear, angular)
        else:
            distance = math.sqrt(dot(linear, linear))
            w.within &= distance <= w.tolerance[goal, POSITION, 0]
            w.within &= angle <= w.tolerance[goal, ROTATION, 0]
            w.position_error = max(w.position_error, distance)
            w.rotation_error = max(w.rotation_error, angle)
        linear = scale(1 / w.length, linear)
        for k in range(3):
            w.error[6 * goal + k], w.error[6 * goal + 3 + k] = linear[k], angular[k]
        cost += dot(linear, linear) + dot(angular, angular)
    return cost


@routine
def differentiate(w: Workspace) -> None:
    """After `measure`, set `w.columns[joint]` so that a step changes the error by -J step."""
    for goal in range(w.goals):
        row = 6 * goal
        for joint in range(w.dof):
            for k in range(6):
                w.columns[joint, row + k] = 0.0
        tip = vec(w.tip[goal])
        for link in range(w.first_link[goal], w.first_link[goal + 1]):
            axis = scale(w.multiplier[link], vec(w.axis[link]))
            if w.prismatic[link]:
                linear, angular = axis, ZERO
            else:
                linear, angular = cross(axis, sub(tip, vec(w.origin[link]))), axis
            linear = scale(1 / w.length, linear)
            if w.shaped[goal]:
                linear = rotate(mat(w.row_map[goal, POSITION]), linear)
                angular = rotate(mat(w.row_map[goal, ROTATION]), angular)
            column = w.columns[w.coordinate[link]]
            for k in range(3):
                column[row + k] += linear[k]
                column[row + 3 + k] += angular[k]


@routine
def _use_tolerances(w: Workspace, goal: int, R: Mat, linear: Vec, angular: Vec) -> tuple[Vec, Vec]:
    """The errors beyond the tolerances, in the target's axes. Sets the matching `w.row_map`."""
    R_target = mat(w.target[goal])
    linear, angular = unrotate(R_target, linear), unrotate(R_target, angular)
    to_target = rates = transpose(R_target)
    if w.free_axis[goal] >= 0:
        # The error is the shortest swing that aligns the axis, whatever the spin about it.
        wanted = IDENTITY[w.free_axis[goal]]
        actual = unrotate(R_target, rotate(R, wanted))
        normal, cosine = cross(actual, wanted), dot(actual, wanted)
        sine = math.sqrt(dot(normal, normal))
        normal = scale(1 / sine, normal) if sine > 1e-12 else IDENTITY[(w.free_axis[goal] + 1) % 3]
        angular = scale(math.atan2(sine, cosine), normal)
        x, y, z = R_target
        swing = (sine, cosine)
        rates = transpose((turn(normal, swing, x), turn(normal, swing, y), turn(normal, swing, z)))
    elif w.per_axis[goal, ROTATION]:
        x, y, z = R_target
        rates = transpose((_log_rate(angular, x), _log_rate(angular, y), _log_rate(angular, z)))
    linear, distance = _excess(w, goal, POSITION, linear, to_target)
    angular, angle = _excess(w, goal, ROTATION, angular, rates)
    w.position_error = max(w.position_error, distance)
    w.rotation_error = max(w.rotation_error, angle)
    return linear, angular


@inline
def _log_rate(error: Vec, omega: Vec) -> Vec:
    """How fast the rotation vector `error` shrinks as the tip turns at `omega`."""
    square = dot(error, error)
    # The series of 1/θ² - cot(θ/2)/(2θ), within 3% up to θ = π.
    factor = 1 / 12 + square / 720 + square * square / 30240
    once = cross(error, omega)
    return add(add(omega, scale(0.5, once)), scale(factor, cross(error, once)))


@routine
def _excess(w: Workspace, goal: int, part: int, error: Vec, rates: Mat) -> tuple[Vec, float]:
    """What is left of `error` beyond its tolerance, and its norm over the axes that count."""
    tolerance, rows = w.tolerance[goal, part], w.row_map[goal, part]
    if w.per_axis[goal, part]:
        aim = scale(_AIM, vec(tolerance))
        excess = (_beyond(error[0], aim[0]), _beyond(error[1], aim[1]), _beyond(error[2], aim[2]))
        # An axis is let go only if the coming step is unlikely to use up its slack.
        needed = max(math.sqrt(dot(excess, excess)), ROOMY)
        square = 0.0
        for k in range(3):
            w.within &= abs(error[k]) <= tolerance[k]
            square += error[k] ** 2 if tolerance[k] < math.inf else 0.0
            store(rows[k], ZERO if aim[k] - abs(error[k]) > needed else rates[k])
        return excess, math.sqrt(square)

    norm = math.sqrt(dot(error, error))
    w.within &= norm <= tolerance[0]
    radius = _AIM * tolerance[0] if tolerance[0] > ROOMY else 0.0
    if radius == 0:
        store_rows(rows, rates)
        return error, norm
    if norm < max(radius - ROOMY, 1e-9):
        store_rows(rows, (ZERO, ZERO, ZERO))
        return ZERO, norm
    # These rows square to the Hessian of (norm - radius)² / 2.
    outside = max(1 - radius / norm, 0.0)
    across, radial = math.sqrt(outside), scale(1 / norm, error)
    ball = add_outer(scaled(across, IDENTITY), scale(1 - across, radial), radial)
    store_rows(rows, compose(ball, rates))
    return scale(outside, error), norm


@inline
def _beyond(error: float, aim: float) -> float:
    return error - min(max(error, -aim), aim) if aim > _AIM * ROOMY else error
