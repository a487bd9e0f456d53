"""Equations in one or two angles, from which the closed forms are built.

A wave (c, s, k) is the function c cos θ + s sin θ + k. Where an equation leaves its angle free,
the answer is the `fallback` and `w.singular` is set.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.vectors import Vec, add, cross, dot, scale, sub
from robot_mechanics.ik.kernels.algebra import Angle
from robot_mechanics.ik.kernels.workspace import Workspace

_NIL = 1e-7
# Descriptions round their angles, so equations that nearly hold count. Iteration does the rest.
_NEARLY = 1e-4


@inline
def wave(a: Vec, axis: Vec, b: Vec, constant: float) -> Vec:
    """a · R(axis, θ) b + constant"""
    along = dot(a, axis) * dot(axis, b)
    return dot(a, b) - along, dot(a, cross(axis, b)), along + constant


@inline
def value(f: Vec, angle: Angle) -> float:
    return f[0] * angle[1] + f[1] * angle[0] + f[2]


@inline
def zeros(w: Workspace, f: Vec, fallback: Angle) -> tuple[int, tuple[Angle, Angle]]:
    """How many zeros a wave has, and those."""
    amplitude = math.sqrt(f[0] * f[0] + f[1] * f[1])
    if abs(f[2]) > amplitude + _NEARLY:
        return 0, (fallback, fallback)
    if amplitude < _NIL:
        w.singular = True
        return 1, (fallback, fallback)
    c, s, along = scale(1 / amplitude, (f[0], f[1], -f[2]))
    along = min(max(along, -1.0), 1.0)
    across = math.sqrt(1 - along * along)
    first = (along * s + across * c, along * c - across * s)
    return 2 if across > 0 else 1, (first, (along * s - across * c, along * c + across * s))


@inline
def angle_between(w: Workspace, axis: Vec, a: Vec, b: Vec, fallback: Angle) -> Angle:
    """The rotation about `axis` that takes `a` towards `b`."""
    a, b = cross(axis, a), cross(axis, b)
    sine, cosine = dot(axis, cross(a, b)), dot(a, b)
    if min(dot(a, a), dot(b, b)) < _NIL * _NIL:
        w.singular = True
        return fallback
    factor = 1 / math.sqrt(sine * sine + cosine * cosine)
    return factor * sine, factor * cosine


@routine
def solve_pair(
    w: Workspace, f: tuple[Vec, Vec], g: tuple[Vec, Vec], fallbacks: tuple[Angle, Angle]
) -> int:
    """Solve f[i](x) = g[i](y) for i = 0, 1. Puts each (x, y) in `w.pairs`, and counts them."""
    x, y = 0, 1
    if _independence(g) > _NEARLY and not _NEARLY < _independence(f) <= _independence(g):
        f, g, x, y = g, f, 1, 0
    f = (sub(f[0], (0.0, 0.0, g[0][2])), sub(f[1], (0.0, 0.0, g[1][2])))
    (a, b, _), (c, d, _) = g
    count = 0
    if _independence(g) > _NEARLY:
        # Both equations give cos y and sin y as waves in x, whose squares add up to one.
        cosine = scale(1 / (a * d - b * c), sub(scale(d, f[0]), scale(b, f[1])))
        sine = scale(1 / (a * d - b * c), sub(scale(a, f[1]), scale(c, f[0])))
        _unit_circle_roots(w, cosine, sine)
        for k in range(4):
            root = w.roots[k]
            if abs(abs(root) - 1) < math.sqrt(_NEARLY):
                first = (root.imag / abs(root), root.real / abs(root))
                s, c = value(sine, first), value(cosine, first)
                w.pairs[count, x, 0], w.pairs[count, x, 1] = first
                w.pairs[count, y, 0] = s / math.hypot(s, c)
                w.pairs[count, y, 1] = c / math.hypot(s, c)
                count += 1
        return count

    # One combination of the equations is free of y, and the other then gives y.
    u, v = (a, c) if a * a + c * c > b * b + d * d else (b, d)
    norm = math.sqrt(u * u + v * v)
    u, v = (u / norm, v / norm) if norm > 0 else (1.0, 0.0)
    firsts, xs = zeros(w, sub(scale(u, f[1]), scale(v, f[0])), fallbacks[x])
    for i in range(firsts):
        level = value(add(scale(u, f[0]), scale(v, f[1])), xs[i])
        seconds, ys = zeros(w, (u * a + v * c, u * b + v * d, -level), fallbacks[y])
        for k in range(seconds):
            w.pairs[count, x, 0], w.pairs[count, x, 1] = xs[i]
            w.pairs[count, y, 0], w.pairs[count, y, 1] = ys[k]
            count += 1
    return count


@inline
def _independence(f: tuple[Vec, Vec]) -> float:
    """About the ratio of the singular values of the two waves' varying parts."""
    (a, b, _), (c, d, _) = f
    return abs(a * d - b * c) / (a * a + b * b + c * c + d * d + _NIL * _NIL)


@routine
def _unit_circle_roots(w: Workspace, f: Vec, g: Vec) -> None:
    """The roots z = exp(iθ) of f² + g² = 1, a quartic, by the Durand-Kerner iteration."""
    f1, g1 = complex(f[0], -f[1]) / 2, complex(g[0], -g[1]) / 2
    c4, c3 = f1 * f1 + g1 * g1, 2 * (f1 * f[2] + g1 * g[2])
    c2 = f[2] ** 2 + g[2] ** 2 + 2 * (abs(f1) ** 2 + abs(g1) ** 2) - 1
    if abs(c4) < 1e-12:
        c4 = complex(1e-12, 0)  # Two roots are then far off the circle, and the others right.
    for k in range(4):
        w.roots[k] = complex(0.4, 0.9) * (w.roots[k - 1] if k else complex(1, 0))
    for _ in range(200):
        change = 0.0
        for k in range(4):
            z, slope = w.roots[k], c4
            for other in range(1, 4):
                slope *= z - w.roots[(k + other) % 4]
            height = (((c4 * z + c3) * z + c2) * z + c3.conjugate()) * z + c4.conjugate()
            step = height * slope.conjugate() * (1 / (abs(slope) ** 2 + 1e-300))
            w.roots[k] = z - step
            change = max(change, abs(step))
        if change < 1e-12:
            return
