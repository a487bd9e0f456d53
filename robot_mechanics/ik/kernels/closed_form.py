"""Every solution of six revolute joints, three of which in a row meet or are parallel.

With Eᵢ the rotation about axis i as it lies at q = 0, the goal is E₁ ⋯ E₆ = G. That is a closed
loop, so axes can be carried round from one end to the other through G. `w.shift` such moves bring
three meeting axes to places 4 to 6, or three parallel ones to places 2 to 4. In the code, place i
has the direction hᵢ, the point oᵢ and the angle aᵢ.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.vectors import (
    Mat,
    Vec,
    add,
    compose,
    dot,
    last_column,
    mat,
    rotate,
    scale,
    sincos,
    store,
    sub,
    transpose,
    unrotate,
    vec,
)
from robot_mechanics.ik.kernels.algebra import Angle, nearest_turn, radians, turn, unturn
from robot_mechanics.ik.kernels.subproblems import angle_between, solve_pair, wave, zeros
from robot_mechanics.ik.kernels.workspace import MAX_BRANCHES, SPHERICAL, Workspace

# A solution this far past a limit may be on it, but for rounding.
_PAST_LIMIT = 1e-3


@routine
def find_branches(w: Workspace) -> None:
    """Fill `w.branch_angle`, and `w.branch_distance` from the seed: infinite if past a limit."""
    R = compose(mat(w.target[0]), transpose(mat(w.zero_tool)))
    p = sub(last_column(w.target[0]), rotate(R, last_column(w.zero_tool)))
    for link in range(6):
        place = link + w.shift
        axis, point = vec(w.zero_axis[link]), vec(w.zero_point[link])
        if place >= 6:
            axis, point = rotate(R, axis), add(rotate(R, point), p)
        elif place < 0:
            axis, point = unrotate(R, axis), unrotate(R, sub(point, p))
        place = _place(w, link)
        store(w.loop_axis[place], axis)
        store(w.loop_point[place], point)
        w.loop_seed[place, 0], w.loop_seed[place, 1] = sincos(w.seed[w.coordinate[link]])
    w.branches, w.singular = 0, False
    if w.family == SPHERICAL:
        _three_meeting(w, R, p)
    else:
        _three_parallel(w, R, p)

    for k in range(6 * MAX_BRANCHES):  # unused ones too, as a fixed count fills the vector lanes
        w.branch_angle[k] = radians((w.branch_sine[k], w.branch_cosine[k]))
    for branch in range(w.branches):
        distance = 0.0
        for link in range(6):
            joint, k = w.coordinate[link], 6 * branch + _place(w, link)
            lower, upper = w.lower[joint], w.upper[joint]
            seed = min(max(w.seed[joint], lower), upper)
            angle = nearest_turn(w.branch_angle[k], seed, lower, upper)
            w.branch_angle[k] = min(max(angle, lower), upper)
            is_inside = abs(angle - w.branch_angle[k]) < _PAST_LIMIT
            distance += (angle - seed) ** 2 if is_inside else math.inf
        w.branch_distance[branch] = distance


@routine
def take_nearest_branch(w: Workspace) -> bool:
    """Move the nearest branch that is left into `w.q`, if there is one."""
    nearest, distance = -1, math.inf
    for branch in range(w.branches):
        if w.branch_distance[branch] < distance:
            nearest, distance = branch, w.branch_distance[branch]
    if nearest < 0:
        return False
    w.branch_distance[nearest] = math.inf
    for link in range(6):
        w.q[w.coordinate[link]] = w.branch_angle[6 * nearest + _place(w, link)]
    return True


@inline
def _place(w: Workspace, link: int) -> int:
    place: int = link + w.shift
    return place - 6 if place >= 6 else place + 6 if place < 0 else place


@inline
def _six(rows: Workspace) -> tuple[Vec, Vec, Vec, Vec, Vec, Vec]:
    return vec(rows[0]), vec(rows[1]), vec(rows[2]), vec(rows[3]), vec(rows[4]), vec(rows[5])


@inline
def _angle(rows: Workspace, k: int) -> Angle:
    return rows[k, 0], rows[k, 1]


@inline
def _keep(w: Workspace, angles: tuple[Angle, ...]) -> None:
    for place in range(6):
        k = 6 * w.branches + place
        w.branch_sine[k], w.branch_cosine[k] = angles[place]
    w.branches += 1


@routine
def _three_meeting(w: Workspace, R: Mat, p: Vec) -> None:
    h1, h2, h3, h4, h5, h6 = _six(w.loop_axis)
    o1, o2, o3, centre, _, _ = _six(w.loop_point)
    seed, back = w.loop_seed, scale(-1.0, h1)
    # E₁⁻¹ G and E₃ take the centre to two points that differ by a turn about axis 2, so they
    # are equally far along that axis, and equally far from o₂.
    d1, v1 = sub(o1, o2), sub(add(rotate(R, centre), p), o1)
    d3, v3 = sub(o3, o2), sub(centre, o3)
    f = wave(h2, back, v1, dot(h2, d1)), wave(d1, back, v1, (dot(d1, d1) + dot(v1, v1)) / 2)
    g = wave(h2, h3, v3, dot(h2, d3)), wave(d3, h3, v3, (dot(d3, d3) + dot(v3, v3)) / 2)
    for pair in range(solve_pair(w, f, g, (_angle(seed, 0), _angle(seed, 2)))):
        a1, a3 = _angle(w.pairs[pair], 0), _angle(w.pairs[pair], 1)
        before, after = add(d3, turn(h3, a3, v3)), add(d1, unturn(h1, a1, v1))
        a2 = angle_between(w, h2, before, after, _angle(seed, 1))
        wrist_h6 = unturn(h3, a3, unturn(h2, a2, unturn(h1, a1, rotate(R, h6))))
        wrist_h5 = unturn(h3, a3, unturn(h2, a2, unturn(h1, a1, rotate(R, h5))))
        count, bends = zeros(w, wave(h4, h5, h6, -dot(h4, wrist_h6)), _angle(seed, 4))
        for k in range(count):
            a5 = bends[k]
            a4 = angle_between(w, h4, turn(h5, a5, h6), wrist_h6, _angle(seed, 3))
            a6 = angle_between(w, h6, h5, unturn(h5, a5, unturn(h4, a4, wrist_h5)), _angle(seed, 5))
            _keep(w, (a1, a2, a3, a4, a5, a6))


@routine
def _three_parallel(w: Workspace, R: Mat, p: Vec) -> None:
    h1, h2, h3, h4, h5, h6 = _six(w.loop_axis)
    o1, o2, o3, o4, o5, o6 = _six(w.loop_point)
    seed, back = w.loop_seed, scale(-1.0, h1)
    # The parallel joints change nothing along h₂: neither of the point o₆, nor of the axis h₆.
    v1 = sub(add(rotate(R, o6), p), o1)
    f = wave(h2, back, v1, dot(h2, o1)), wave(h2, back, rotate(R, h6), 0.0)
    g = wave(h2, h5, sub(o6, o5), dot(h2, o5)), wave(h2, h5, h6, 0.0)
    d3, v3 = sub(o3, o2), sub(o4, o3)
    for pair in range(solve_pair(w, f, g, (_angle(seed, 0), _angle(seed, 4)))):
        a1, a5 = _angle(w.pairs[pair], 0), _angle(w.pairs[pair], 1)
        before, after = unrotate(R, turn(h1, a1, h2)), unturn(h5, a5, h2)
        a6 = angle_between(w, h6, before, after, _angle(seed, 5))
        # What is left is a planar arm, which must take o₄ to `reach` and h₅ to `heading`.
        from_o6 = unturn(h6, a6, add(sub(o5, o6), unturn(h5, a5, sub(o4, o5))))
        reach = add(sub(o1, o2), unturn(h1, a1, add(v1, rotate(R, from_o6))))
        heading = unturn(h1, a1, rotate(R, unturn(h6, a6, h5)))
        spare = (dot(d3, d3) + dot(v3, v3) - dot(reach, reach)) / 2
        count, elbows = zeros(w, wave(d3, h3, v3, spare), _angle(seed, 2))
        for k in range(count):
            a3 = elbows[k]
            a2 = angle_between(w, h2, add(d3, turn(h3, a3, v3)), reach, _angle(seed, 1))
            a4 = angle_between(w, h4, h5, unturn(h3, a3, unturn(h2, a2, heading)), _angle(seed, 3))
            _keep(w, (a1, a2, a3, a4, a5, a6))
