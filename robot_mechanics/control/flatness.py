"""Flatness-based control of elastic joints."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, vector
from robot_mechanics.control.computed_torque import FEEDBACK_GAINS
from robot_mechanics.control.gains import Gain
from robot_mechanics.control.kernels import springs
from robot_mechanics.control.law import COMMON_GAINS, ControlLaw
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
        *FEEDBACK_GAINS,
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
        self._none = np.zeros(robot.dof)
        self.set_motor_state(robot.home, self._none)
        self._warm_up()
        self._motors: Array | None = None

    def set_motor_state(self, q: ArrayLike, v: ArrayLike) -> None:
        dof = self.robot.dof
        self._motors = np.array([vector(q, dof, "motor q"), vector(v, dof, "motor v")])

    def _gains_changed(self) -> None:
        gains, robot = self._gains, self.robot
        armature = robot.actuators.armature
        rows = {
            springs.STIFFNESS: gains["stiffness"],
            springs.DAMPING: gains["damping"],
            springs.BACKLASH: gains["backlash"],
            springs.RAMP: gains["backlash_ramp"] * robot.mass_matrix(robot.home).diagonal(),
            springs.INERTIA: np.where(gains["motor_inertia"] > 0, gains["motor_inertia"], armature),
            springs.ARMATURE: armature,
            springs.KP: gains["kp"],
            springs.KD: gains["kd"],
            springs.KV: gains["kv"],
            springs.LINK_WEIGHT: gains["link_weight"],
        }
        self._table = np.array([rows[row] for row in springs.ROWS])

    def _torque(self, q: Array, v: Array, reference: JointReference, dt: float) -> Array:
        if self._motors is None:
            raise InputError("flatness needs the motor-side encoders: call set_motor_state first")
        jerk = self._none if reference.jerk is None else reference.jerk
        snap = self._none if reference.snap is None else reference.snap
        rows = np.array([reference.q, reference.v, reference.a, jerk, snap])
        M, rigid = self.robot.mass_matrix(q), torque_derivatives(self.robot, rows)
        tau, speed = springs.flat_torque(
            self._table, np.ascontiguousarray(M), rows, rigid, np.array([q, v]), self._motors
        )
        return self._with_friction(tau, speed)
