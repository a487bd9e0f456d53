"""Gravity compensation, for guiding the arm by hand."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.control.gains import Gain
from robot_mechanics.control.law import BANDWIDTH, FRICTION_COMPENSATION, TORQUE_LIMIT, ControlLaw
from robot_mechanics.control.references import JointReference

if TYPE_CHECKING:
    from robot_mechanics.model.robot import Robot


def _default_damping(robot: Robot) -> Array:
    """At least 1 Nm s/rad where the bandwidth allows, or a hand would spin a light wrist up."""
    return np.clip(1.0 / robot.mass_matrix(robot.home).diagonal().clip(1e-9), 3.0, BANDWIDTH)


class GravityCompensation(ControlLaw):
    """``tau = G(q) + C(q, v) v - M(q) damping v + friction(v)``. The reference is ignored.

    It assumes correct masses: an untold payload sinks. Left alone, each joint's speed dies away at
    the rate ``damping``. Friction is cancelled from the measured velocity, where too much would
    drive the arm, so by default only half of it is.
    """

    name = "gravity_compensation"
    compliant = True
    follows_reference = False
    gain_table = (
        Gain("damping", _default_damping, "Deceleration per velocity, 1/s"),
        TORQUE_LIMIT,
        replace(FRICTION_COMPENSATION, default=0.5),
    )

    def __init__(self, robot: Robot, **gains: Any) -> None:
        super().__init__(robot, **gains)
        self._warm_up()

    def _torque(self, q: Array, v: Array, reference: JointReference, dt: float) -> Array:
        tau = self.robot.inverse_dynamics(q, v, -self._gains["damping"] * v)
        return self._with_friction(tau, v)
