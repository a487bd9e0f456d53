"""Model-predictive control within torque limits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pinocchio as pin

from robot_mechanics._checks import Array, finite, floats
from robot_mechanics.control.computed_torque import FEEDBACK_GAINS
from robot_mechanics.control.gains import Gain
from robot_mechanics.control.law import COMMON_GAINS, ControlLaw
from robot_mechanics.control.references import JointReference
from robot_mechanics.errors import InputError, MissingDependencyError

if TYPE_CHECKING:
    from robot_mechanics.model.robot import Robot


class ModelPredictive(ControlLaw):
    """``tau = M(q) (a_d + kd e' + kp e + c(t)) + C(q, v) v + G(q) + friction``, e = q_d - q.

    The correction c is planned every ``period``: the least ``∫ |c|² dt`` for which the torque stays
    within its limit all through the ``horizon``. That integral is what c adds to the tracking cost
    ``∫ kp² e² + (kd² - 2 kp) e'² + e''² dt``, so away from the limits this is computed torque.

    It assumes rigid joints and a correct model, under which the forward dynamics answers that
    torque with ``e'' + kd e' + kp e = -c``. Each plan is one Newton step from the last: the
    dynamics is linearised along the predicted motion with its analytic derivatives, and DAQP
    solves the quadratic program, starting from the last plan's active limits.
    """

    name = "model_predictive"
    gain_table = (
        *FEEDBACK_GAINS,
        Gain("horizon", 0.36, "How far ahead it plans, s", size=1, minimum=0.01, maximum=5.0),
        Gain("intervals", 12, "Pieces of the horizon, rounded", size=1, minimum=1, maximum=50),
        Gain("period", 0.02, "Time between plans, s; at most one piece", size=1),
        Gain("reserve", 0.02, "Share of the torque limit left to feedback", size=1, maximum=0.9),
        *COMMON_GAINS,
    )

    def __init__(self, robot: Robot, **gains: Any) -> None:
        try:
            import daqp
        except ImportError:
            raise MissingDependencyError(f"{self.name} needs DAQP: pip install daqp") from None
        super().__init__(robot, **gains)
        self._solve = daqp.solve
        self._gains_changed()
        self._warm_up()

    def reset(self) -> None:
        super().reset()
        self._forget_plan()

    def _forget_plan(self) -> None:
        self._correction = np.zeros((len(self._times), self.robot.dof))
        self._multipliers = np.zeros(self._correction.size)
        self._age: float | None = None

    def _gains_changed(self) -> None:
        gains = self._gains
        self._times = np.linspace(0.0, gains["horizon"], round(gains["intervals"]) + 1)
        self._piece = float(self._times[1])
        self._period = min(gains["period"], self._piece) - 1e-9
        self._response = _response(gains["kp"], gains["kd"], self._piece, len(self._times))
        # The trapezoid rule for the integral of c².
        weights = np.r_[0.5, np.ones(len(self._times) - 2), 0.5]
        self._cost = np.diag(np.repeat(weights, self.robot.dof))
        self._forget_plan()

    def _torque(self, q: Array, v: Array, reference: JointReference, dt: float) -> Array:
        error, rate = reference.q - q, reference.v - v
        if self._age is None or self._age + dt >= self._period:
            self._plan(error, rate, reference, (self._age or 0.0) + dt)
            self._age = 0.0
        else:
            self._age += dt
        now, then = self._correction[:2]
        correction = now + self._age / self._piece * (then - now)
        a = reference.a + self._gains["kd"] * rate + self._gains["kp"] * error + correction
        return self._with_friction(self.robot.inverse_dynamics(q, v, a), reference.v)

    def _plan(self, error: Array, rate: Array, reference: JointReference, elapsed: float) -> None:
        robot, times = self.robot, self._times
        guess = np.zeros_like(self._correction)
        if self._correction.any():
            for joint, past in enumerate(self._correction.T):
                guess[:, joint] = np.interp(times + elapsed, times, past)
        wanted = self._ahead(reference)
        causes = np.vstack([error, rate, guess])
        motion = wanted - np.einsum("krcj,cj->krj", self._response, causes)
        friction = self._gains["friction_compensation"] * robot.actuators._friction(wanted[:, 1])
        torque = friction + [robot.inverse_dynamics(*rows) for rows in motion]
        limit = (1.0 - self._gains["reserve"]) * self._gains["torque_limit"]
        self._correction = guess
        if not guess.any() and (np.abs(torque) <= limit).all():
            return
        slopes = np.array([_torque_slopes(robot, rows) for rows in motion])
        A = -np.einsum("krij,krcj->kicj", slopes, self._response[:, :, 2:]).reshape(guess.size, -1)
        base = torque - (A * guess.ravel()).sum(axis=1).reshape(guess.shape)
        # Rows of unit length make the solver's tolerance mean the same in every joint.
        norms = np.linalg.norm(A, axis=1) + 1e-300
        upper, lower = (np.clip((x - base).ravel() / norms, -1e30, 1e30) for x in (limit, -limit))
        problem = self._cost, np.zeros(guess.size), np.ascontiguousarray(A / norms[:, None])
        solution, _, status, details = self._solve(
            *problem, upper, lower, dual_start=self._multipliers
        )
        if status > 0 and np.isfinite(solution).all():
            self._correction, self._multipliers = solution.reshape(guess.shape), details["lam"]
        else:  # Clipped computed torque is safer than a plan that no longer fits.
            self._forget_plan()

    def _ahead(self, reference: JointReference) -> Array:
        """The wanted q, v and a at each time of the plan. Without a preview, a stays as it is."""
        q, v, a = reference.q, reference.v, reference.a
        if reference.preview is None:
            t = self._times[:, None]
            return np.stack([q + t * (v + 0.5 * t * a), v + t * a, a + 0.0 * t], axis=1)
        name = "reference.preview"
        rows = floats([reference.preview(t)[:3] for t in self._times[1:].tolist()], name)
        if rows.shape[1:] != (3, len(q)):
            raise InputError(f"{name} must give the rows q, v and a, each of {len(q)} numbers")
        return np.concatenate([[[q, v, a]], finite(rows, name)])


def _torque_slopes(robot: Robot, rows: Array) -> Array:
    """The torque's derivatives (3, dof, dof) by q, v and a."""
    tree, coupling = robot._tree, robot._tree.coupling
    state = coupling.position(rows[0]), *coupling.velocity(rows[1:])
    slopes = np.array(pin.computeRNEADerivatives(tree.model, tree.scratch.data, *state))
    return coupling.matrix(slopes.reshape(3, len(tree.bodies), -1))


def _response(kp: Array, kd: Array, piece: float, knots: int) -> Array:
    """How e, e' and e'' at each knot follow from e(0), e'(0) and c at each knot, joint by joint.

    c is straight between knots. The shape is (knots, 3, 2 + knots, dof).
    """
    from scipy.linalg import expm

    system = np.tile(np.eye(4, k=1), (len(kp), 1, 1))  # of e, e', c and c'
    system[:, 1, 0], system[:, 1, 1], system[:, 1, 2] = -kp, -kd, -1.0
    transition = expm(piece * system)[:, :2]
    causes = np.tile(np.eye(2 + knots), (len(kp), 1, 1))
    state, response = causes[:, :2], []
    for c, following in zip(causes[:, 2:].swapaxes(0, 1), np.roll(causes, -3, 1).swapaxes(0, 1)):
        whole = np.concatenate([state, np.stack([c, (following - c) / piece], axis=1)], axis=1)
        response.append(np.concatenate([state, system[:, 1:2] @ whole], axis=1))
        state = transition @ whole
    return np.ascontiguousarray(np.moveaxis(response, 1, -1))
