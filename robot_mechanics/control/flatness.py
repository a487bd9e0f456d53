"""Flatness-based control of elastic joints."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, vector
from robot_mechanics.control.gains import Gain
from robot_mechanics.control.law import BANDWIDTH, COMMON_GAINS, ControlLaw
from robot_mechanics.control.references import JointReference
from robot_mechanics.dynamics import torque_derivatives
from robot_mechanics.errors import InputError

if TYPE_CHECKING:
    from robot_mechanics.model.robot import Robot


class Flatness(ControlLaw):
    """For links M that hang on springs K from motors B, with an encoder on each side.

    The links' reference needs the spring torque s, and so the motor angle ``θ_d = q_d + s / K``.
    Its acceleration holds s'', which is exact. With e = q_d - q and m = θ_d - θ,

        tau = B θ_d'' + s + friction(θ_d') + M (kp e + kd e') + B (kp p + kd m') + kv μ (m' - e')

    where p lies between m and e, and μ = (M⁻¹ + B⁻¹)⁻¹. The gains kp and kd move motor and link as
    one body, as in computed torque, and kv damps the vibration between them.
    A reference's missing jerk and snap count as zero.
    """

    name = "flatness"
    reference_order = 4
    needs_motor_state = True
    gain_table = (
        Gain("stiffness", inf, "Of the joints' springs, Nm/rad or N/m", minimum=1e-3, maximum=inf),
        Gain("damping", 0.0, "Across the springs, Nm s/rad or N s/m"),
        Gain("backlash", 0.0, "The whole play that is compensated, rad or m"),
        Gain("motor_inertia", 0.0, "After the gear, kg m^2 or kg; 0 is the robot's own"),
        Gain("kp", BANDWIDTH**2, "Acceleration per position error, 1/s^2"),
        Gain("kd", 2.0 * BANDWIDTH, "Acceleration per velocity error, 1/s"),
        Gain("kv", 100.0, "Damping of the vibration between motor and link, 1/s"),
        Gain(
            "link_weight",
            0.8,
            "Share of the motors' position feedback that comes from the link encoders",
            maximum=1.0,
        ),
        Gain(
            "backlash_ramp",
            0.5,
            "The play is crossed over the torque that gives a link this acceleration, rad/s^2",
            minimum=1e-3,
        ),
        *COMMON_GAINS,
    )

    def __init__(self, robot: Robot, **gains: Any) -> None:
        super().__init__(robot, **gains)
        self._gains_changed()
        self.set_motor_state(robot.home, np.zeros(robot.dof))
        self._warm_up()
        self._motors: tuple[Array, Array] | None = None

    def set_motor_state(self, q: ArrayLike, v: ArrayLike) -> None:
        dof = self.robot.dof
        self._motors = vector(q, dof, "motor q").copy(), vector(v, dof, "motor v").copy()

    def _gains_changed(self) -> None:
        gains, robot = self._gains, self.robot
        self._armature = robot.actuators.armature
        self._inertia = np.where(gains["motor_inertia"] > 0, gains["motor_inertia"], self._armature)
        self._lag = gains["damping"] / gains["stiffness"]
        self._has_play = bool(gains["backlash"].any())
        self._ramp_torque = gains["backlash_ramp"] * robot.mass_matrix(robot.home).diagonal()

    def _torque(self, q: Array, v: Array, reference: JointReference, dt: float) -> Array:
        if self._motors is None:
            raise InputError("flatness needs the motor-side encoders: call set_motor_state first")
        rows = np.zeros((5, len(q)))
        rows[:3] = reference.q, reference.v, reference.a
        for k, row in ((3, reference.jerk), (4, reference.snap)):
            if row is not None:
                rows[k] = row
        spring = torque_derivatives(self.robot, rows) - self._armature * rows[2:]
        motor = rows[:3] + self._twist(spring)
        forward = self._with_friction(self._inertia * motor[2] + spring[0], motor[1])
        return forward + self._feedback(q, rows[:2] - (q, v), motor[:2] - self._motors)

    def _twist(self, spring: Array) -> Array:
        """Rows of θ - q that give the rows s, s', s'' of spring torque."""
        twist = spring / self._gains["stiffness"]
        # The damper takes a share: K x + D x' = s, solved as a series in D / K.
        twist[1] -= self._lag * twist[2]
        twist[0] -= self._lag * twist[1]
        if self._has_play:
            # The motor waits at the side of the play that will push: (play / 2) tanh(s / ramp).
            x, rate, change = spring / self._ramp_torque
            side = np.tanh(x)
            slope = 1.0 - side * side
            crossing = side, slope * rate, slope * (change - 2.0 * side * rate * rate)
            twist += 0.5 * self._gains["backlash"] * crossing
        return twist

    def _feedback(self, q: Array, link: Array, motor: Array) -> Array:
        """``link`` and ``motor`` are rows of position and velocity error."""
        gains, B = self._gains, self._inertia
        kp, kd = gains["kp"], gains["kd"]
        M = self.robot.mass_matrix(q) - np.diag(self._armature)
        blended = motor[0] + gains["link_weight"] * (link[0] - motor[0])
        vibration = np.linalg.solve(M + np.diag(B), B * gains["kv"] * (motor[1] - link[1]))
        return M.dot(kp * link[0] + kd * link[1] + vibration) + B * (kp * blended + kd * motor[1])
