"""Secondary tasks in strict priority, by Gauss-Newton steps in nested null spaces.

A step goes where the goals and the earlier tasks do not change to first order. It is then
corrected back onto them, and is kept only if none of them has got worse.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np

from robot_mechanics._checks import Array, finite, floats
from robot_mechanics.errors import InputError
from robot_mechanics.ik.kernels import entry
from robot_mechanics.ik.kernels.search import SOLVED
from robot_mechanics.ik.problem import Problem
from robot_mechanics.ik.tasks import Task

_MOST_STEPS = 100
_MOST_CORRECTIONS = 4
_LONGEST_STEP = 0.4
_SHORTEST_STEP = 1e-5
# An earlier task's residual may grow by this much, which is what the corrections leave.
_SLACK = 1e-7
_RANK = 1e-7


def improve(
    problem: Problem,
    q: Array,
    tasks: Sequence[Task],
    allowed: Callable[[Array], bool],
    deadline: float,
) -> Array:
    """From the solution `q`, one that is better for the tasks, reached through `allowed` ones."""
    for level in range(len(tasks)):
        q = _Level(problem, tasks[level], tasks[:level], q).descend(q, allowed, deadline)
    return q


class _Level:
    """One task, below the goals and what the `earlier` tasks have achieved."""

    def __init__(self, problem: Problem, task: Task, earlier: Sequence[Task], q: Array) -> None:
        self._problem, self._task, self._earlier = problem, task, earlier
        self._achieved = [self._evaluate(each, q)[0] for each in earlier]

    def descend(self, q: Array, allowed: Callable[[Array], bool], deadline: float) -> Array:
        radius = _LONGEST_STEP
        r, J = self._evaluate(self._task, q)
        for _ in range(_MOST_STEPS):
            if time.perf_counter() > deadline:
                break
            held = [self._evaluate(each, q)[1] for each in self._earlier]
            step = self._step(q, r, J, held, radius)
            size = float(np.linalg.norm(step))
            if size < _SHORTEST_STEP:
                break
            trial = self._corrected(q + step)
            if trial is not None:
                r_trial, J_trial = self._evaluate(self._task, trial)
                if r_trial @ r_trial < r @ r and allowed(trial):
                    # Damping may halve a step, and a success must not shrink the radius for that.
                    q, r, J, radius = trial, r_trial, J_trial, min(2.0 * size, _LONGEST_STEP)
                    continue
            radius = size / 3
        return q

    def _step(self, q: Array, r: Array, J: Array, held: list[Array], radius: float) -> Array:
        """Towards r = 0 with the goals and the `held` rows unchanged, and not through a bound."""
        problem = self._problem
        fixed = np.vstack([problem.jacobian(q), *held])
        fixed /= np.maximum(np.linalg.norm(fixed, axis=1, keepdims=True), _RANK)
        free = np.ones(len(q), bool)
        step = np.zeros(len(q))
        while free.any():
            _, values, Vt = np.linalg.svd(fixed[:, free])
            basis = Vt[np.sum(values > _RANK) :].T
            if not basis.size:
                break
            step[free] = basis @ _damped_solution(J[:, free] @ basis, -r, radius)
            blocked = np.where(step > 0, problem.upper - q, q - problem.lower) < 1e-7
            if not (blocked & (step != 0)).any():
                return step
            free &= ~(blocked & (step != 0))
            step[:] = 0
        return step

    def _corrected(self, q: Array) -> Array | None:
        """Near `q`, a solution that keeps what the earlier tasks achieved, if one is found."""
        problem = self._problem
        for _ in range(_MOST_CORRECTIONS):
            if problem.run_at(np.clip(q, problem.lower, problem.upper), entry.PROJECT) != SOLVED:
                return None
            q = problem.q.copy()
            present = [self._evaluate(each, q) for each in self._earlier]
            pairs = list(zip((r for r, _ in present), self._achieved, strict=True))
            if all(np.linalg.norm(r) <= np.linalg.norm(before) + _SLACK for r, before in pairs):
                return q
            drift = np.concatenate([r - before for r, before in pairs])
            q = q + self._step(q, drift, np.vstack([J for _, J in present]), [], _LONGEST_STEP)
        return None

    def _evaluate(self, task: Task, q: Array) -> tuple[Array, Array]:
        name = type(task).__name__
        residual, jacobian = task.residual(self._problem.robot, q.copy())
        r = np.atleast_1d(floats(residual, f"{name}'s residual"))
        J = np.atleast_2d(floats(jacobian, f"{name}'s Jacobian"))
        if r.ndim != 1 or J.shape != (len(r), len(q)):
            raise InputError(
                f"{name}.residual must return shapes (m,) and (m, {len(q)}), "
                f"but gave {r.shape} and {J.shape}"
            )
        return finite(r, f"{name}'s residual"), finite(J, f"{name}'s Jacobian")


def _damped_solution(A: Array, b: Array, radius: float) -> Array:
    """The least-squares x of A x = b, with about the least damping that keeps |x| ≤ radius."""
    U, values, Vt = np.linalg.svd(A, full_matrices=False)
    pull = values * (U.T @ b) * (values > 1e-9)
    damping = 1e-14
    while np.linalg.norm(x := pull / (values**2 + damping)) > radius:
        damping = max(2 * damping, float(np.max(np.abs(pull) / radius - values**2)))
    return np.asarray(Vt.T @ x)
