"""One damped least-squares step.

step = b + D Jᵀ (J D Jᵀ + λ I)⁻¹ (e - J b), with the bias b, the mobility D and the error e.
A joint with no mobility is pinned: it moves by its bias alone.
"""

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.screws import six
from robot_mechanics._kernels.vectors import IDENTITY, ZERO, dot, scale, sub
from robot_mechanics.ik.kernels.algebra import add_outer, backward, factorise, forward, scaled
from robot_mechanics.ik.kernels.workspace import Workspace


@routine
def least_squares_step(w: Workspace, damping: float) -> None:
    if w.goals == 1:
        _step_for_one_goal(w, damping)
    else:
        _step_for_several_goals(w, damping)


@routine
def bounded_step(w: Workspace, damping: float) -> None:
    """The step, with joints pinned to their bounds one by one, in the order they would hit."""
    for _ in range(w.dof + 1):
        least_squares_step(w, damping)
        first, share, distance = -1, 1.0, 0.0
        for joint in range(w.dof):
            step = w.step[joint]
            room = (w.upper[joint] if step > 0 else w.lower[joint]) - w.q[joint]
            if w.mobility[joint] > 0 and abs(room) < share * abs(step):
                first, share, distance = joint, abs(room / step), room
        if first < 0:
            return
        w.mobility[first], w.bias[first] = 0.0, distance


@inline
def longest(w: Workspace) -> float:
    size = 0.0
    for joint in range(w.dof):
        size = max(size, abs(w.step[joint]))
    return size


@inline
def advance(w: Workspace, share: float) -> None:
    for joint in range(w.dof):
        position = w.q[joint] + share * w.step[joint]
        w.q[joint] = min(max(position, w.lower[joint]), w.upper[joint])


@inline
def _step_for_one_goal(w: Workspace, damping: float) -> None:
    """Cholesky in registers, on the 3x3 blocks [[P, Cᵀ], [C, Q]]."""
    P = Q = scaled(damping, IDENTITY)
    C = (ZERO, ZERO, ZERO)
    top, bottom = six(w.error)
    for joint in range(w.dof):
        linear, angular = six(w.columns[joint])
        weighted = scale(w.mobility[joint], angular)
        P = add_outer(P, scale(w.mobility[joint], linear), linear)
        C, Q = add_outer(C, weighted, linear), add_outer(Q, weighted, angular)
        top = sub(top, scale(w.bias[joint], linear))
        bottom = sub(bottom, scale(w.bias[joint], angular))

    first = factorise(P)
    top = forward(first, top)
    x, y, z = forward(first, C[0]), forward(first, C[1]), forward(first, C[2])
    for k in range(3):
        column = (x[k], y[k], z[k])
        Q = add_outer(Q, scale(-first[1][k], column), column)
        bottom = sub(bottom, scale(first[1][k] * top[k], column))
    second = factorise(Q)
    bottom = backward(second, forward(second, bottom))
    top = sub(sub(sub(top, scale(bottom[0], x)), scale(bottom[1], y)), scale(bottom[2], z))
    top = backward(first, top)

    for joint in range(w.dof):
        linear, angular = six(w.columns[joint])
        pull = dot(linear, top) + dot(angular, bottom)
        w.step[joint] = w.bias[joint] + w.mobility[joint] * pull


@routine
def _step_for_several_goals(w: Workspace, damping: float) -> None:
    """L D Lᵀ in `w.gram`, with D on the diagonal."""
    rows, J, L, y = 6 * w.goals, w.columns, w.gram, w.dual
    for row in range(rows):
        y[row] = w.error[row]
        for joint in range(w.dof):
            y[row] -= J[joint, row] * w.bias[joint]
        for column in range(row + 1):
            entry = damping if row == column else 0.0
            for joint in range(w.dof):
                entry += J[joint, row] * w.mobility[joint] * J[joint, column]
            for k in range(column):
                entry -= L[row, k] * L[k, k] * L[column, k]
            if column < row:
                L[row, column] = entry / L[column, column]
                y[row] -= L[row, column] * y[column]
            else:
                L[row, row] = max(entry, damping)
    for row in range(rows - 1, -1, -1):
        y[row] /= L[row, row]
        for k in range(row + 1, rows):
            y[row] -= L[k, row] * y[k]
    for joint in range(w.dof):
        pull = 0.0
        for row in range(rows):
            pull += J[joint, row] * y[row]
        w.step[joint] = w.bias[joint] + w.mobility[joint] * pull
