"""Computed torque, with optional integral action."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.control.gains import Gain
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
        self._integral = np.zeros(robot.dof)
        self._gains_changed()
        self._warm_up()

    def reset(self) -> None:
        super().reset()
        self._integral = np.zeros(self.robot.dof)

    def _gains_changed(self) -> None:
        ki = self._gains["ki"]
        self._integrates = bool(ki.any())
        self._integral_limit = np.where(ki > 0.0, self._gains["integral_limit"], 0.0)
        self._integral = np.clip(self._integral, -self._integral_limit, self._integral_limit)

    def _torque(self, q: Array, v: Array, reference: JointReference, dt: float) -> Array:
        gains, error = self._gains, reference.q - q
        a = reference.a + gains["kd"] * (reference.v - v) + gains["kp"] * error
        tau = self._with_friction(self.robot.inverse_dynamics(q, v, a), reference.v)
        if not self._integrates:
            return tau
        if not self._saturated():
            rate = self.robot.mass_matrix(q).dot(gains["ki"] * error)
            integral, limit = self._integral + rate * min(dt, LONGEST_STEP), self._integral_limit
            self._integral = np.minimum(np.maximum(integral, -limit), limit)
        return tau + self._integral
