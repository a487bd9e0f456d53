"""Computed torque, with optional integral action."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.control.gains import Gain
from robot_mechanics.control.kernels.feedback import computed_torque
from robot_mechanics.control.law import BANDWIDTH, COMMON_GAINS, LONGEST_STEP, ControlLaw
from robot_mechanics.control.references import JointReference

if TYPE_CHECKING:
    from robot_mechanics.model.robot import Robot

FEEDBACK_GAINS = (
    Gain("kp", BANDWIDTH**2, "Acceleration per position error, 1/s^2"),
    Gain("kd", 2.0 * BANDWIDTH, "Acceleration per velocity error, 1/s"),
)


class ComputedTorque(ControlLaw):
    """``tau = M(q) (a_d + kd e' + kp e) + C(q, v) v + G(q) + friction(v_d) + z``, e = q_d - q.

    It assumes rigid joints and a correct model. Each joint's error then obeys
    ``e'' + kd e' + kp e = 0`` whatever the arm, so the gains are accelerations per error.

    The integral torque ``z' = M(q) ki e`` removes the steady error of a wrong model, and is stable
    for ``ki < kp kd``. It stays within ``integral_limit`` and pauses while a torque saturates.
    """

    name = "computed_torque"
    gain_table = (
        *FEEDBACK_GAINS,
        Gain("ki", 0.0, "Acceleration per integrated position error, 1/s^3; 0 is off"),
        Gain(
            "integral_limit",
            lambda robot: 0.5 * robot.limits.effort,
            "Largest integral torque, Nm or N",
            maximum=inf,
        ),
        *COMMON_GAINS,
    )

    def __init__(self, robot: Robot, **gains: Any) -> None:
        super().__init__(robot, **gains)
        self._integral, self._rest = np.zeros((2, robot.dof))
        self._gains_changed()
        self._warm_up()

    def reset(self) -> None:
        super().reset()
        self._integral = np.zeros(self.robot.dof)

    def _gains_changed(self) -> None:
        gains = self._gains
        self._integrates = bool(gains["ki"].any())
        limit = np.where(gains["ki"] > 0.0, gains["integral_limit"], 0.0)
        self._table = np.array([gains["kp"], gains["kd"], gains["ki"], limit])

    def _torque(self, q: Array, v: Array, reference: JointReference, dt: float) -> Array:
        robot, tau = self.robot, np.empty(len(q))
        model = np.ascontiguousarray(robot.mass_matrix(q)), robot.inverse_dynamics(q, v, self._rest)
        wanted = np.array([reference.q, reference.v, reference.a])
        dt = min(dt, LONGEST_STEP) if self._integrates and not self._saturated() else 0.0
        computed_torque(*model, self._table, wanted, q, v, dt, self._integral, tau)
        return self._with_friction(tau, reference.v)
