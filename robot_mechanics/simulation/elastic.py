"""The built-in plant with a spring, a damper and backlash between each motor and its link."""

from __future__ import annotations

from dataclasses import replace
from math import ceil, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, listed, per_joint
from robot_mechanics.control.kernels.joints import friction_table
from robot_mechanics.errors import InputError
from robot_mechanics.model import Robot
from robot_mechanics.simulation.builtin import BuiltinPlant
from robot_mechanics.simulation.impulses import constrained_velocity

# A substep times the fastest vibration (rad/s) or decay (1/s). The scheme is stable up to 1.
_SUBSTEP_ANGLE = 0.5
_MOST_SUBSTEPS = 200


class ElasticPlant(BuiltinPlant):
    """Links q and motors θ, with inertias B, that are joined only by the spring torque s:

        M(q) q'' + C(q, q') q' + G(q) = s        B θ'' + friction(θ') + s = tau

    s is K times the twist θ - q beyond the play, plus D (θ' - q'), and is 0 within the play.
    The arm starts with its springs holding it against gravity. ``robot`` is the links alone.
    Each of these is one number or one a joint, on the link's side of the gear:

    Args:
        stiffness: K, in Nm/rad or N/m.
        damping: D, in Nm s/rad or N s/m.
        backlash: The whole play, in rad or m.
        motor_inertia: B, in kg m² or kg. 0 is the robot's own rotor inertia.
    """

    def __init__(
        self,
        robot: Robot,
        q0: ArrayLike | None = None,
        dt: float = 1e-3,
        *,
        stiffness: ArrayLike,
        damping: ArrayLike = 0.0,
        backlash: ArrayLike = 0.0,
        motor_inertia: ArrayLike = 0.0,
        v0: ArrayLike | None = None,
        adds_gravity: bool = False,
        adds_friction: bool = False,
    ) -> None:
        names, none = robot.joint_names, np.zeros(robot.dof)
        self._stiffness = per_joint(stiffness, names, "stiffness", 0.0)
        self._damping = per_joint(damping, names, "damping", 0.0)
        self._half_play = per_joint(backlash, names, "backlash", 0.0) / 2
        inertia = per_joint(motor_inertia, names, "motor_inertia", 0.0)
        inertia = np.where(inertia > 0.0, inertia, robot.actuators.armature)
        for name, values in (("stiffness", self._stiffness), ("motor_inertia", inertia)):
            if missing := [joint for joint, value in zip(names, values, strict=True) if not value]:
                raise InputError(f"elastic joints need a {name} above 0, for {listed(missing)}")

        on_motors = ("rotor_inertia", "viscous", "coulomb", "stiction", "offset")
        zeros: dict[str, Any] = dict.fromkeys(on_motors, none)
        links = robot.with_actuators(replace(robot.actuators, **zeros))
        super().__init__(
            links, q0, dt, v0=v0, adds_gravity=adds_gravity, adds_friction=adds_friction
        )
        self._drive_model = robot.copy()
        self._mobility = 1.0 / inertia
        self._motor_W = np.diag(self._mobility)
        self._motor_friction = friction_table(robot.actuators)
        self._motor_room = np.array([none - np.inf, none + np.inf])
        self._no_impulses = np.empty((0, 3))
        load = robot.gravity_torque(self._q)
        # A link that carries nothing starts in the middle of its play.
        side = np.sign(load.round(9))
        self._motor_q = self._q + load / self._stiffness + side * self._half_play
        self._motor_v = self._v.copy()
        self._twist_acceleration = none
        self._substeps()

    @property
    def motor_q(self) -> Array:
        """The motor-side encoders (rad or m), on the links' scale. ``q`` is the link side."""
        return self._motor_q.copy()

    @property
    def motor_v(self) -> Array:
        """The motors' velocities (rad/s or m/s), on the links' scale."""
        return self._motor_v.copy()

    def _advance(self, tau: Array) -> None:
        count = self._substeps()
        h, contact_force = self.dt / count, np.zeros(3)
        for _ in range(count):
            before, twist_rate = self._motor_v, self._motor_v - self._v
            spring = self._spring(
                self._motor_q - self._q + 0.5 * h * twist_rate,
                twist_rate + 0.5 * h * self._twist_acceleration,
            )
            self._integrate(spring, h)
            self._motor_v = constrained_velocity(
                self._motor_W,
                before,
                before + h * self._mobility * (tau - spring),
                h,
                self._motor_friction,
                self._motor_room,
                *self._no_contacts,
                self._no_impulses,
            )
            self._motor_q = self._motor_q + 0.5 * h * (before + self._motor_v)
            self._twist_acceleration = (self._motor_v - self._v - twist_rate) / h
            contact_force += self._contact_force
        self._contact_force = contact_force / count

    def _spring(self, twist: Array, rate: Array) -> Array:
        play = self._half_play
        strain = twist - np.minimum(np.maximum(twist, -play), play)
        torque = self._stiffness * strain + self._damping * rate
        # Across a gap, teeth can only push.
        return torque * ((torque * strain > 0.0) | (play == 0.0))

    def _substeps(self) -> int:
        """Enough for the fastest mode, which the posture and the payload change."""
        give = np.linalg.inv(self.robot.mass_matrix(self._q)).diagonal() + self._mobility
        # A trace bounds the largest eigenvalue.
        fastest = max(sqrt(give @ self._stiffness), float(give @ self._damping))
        count = ceil(fastest * self.dt / _SUBSTEP_ANGLE)
        if count > _MOST_SUBSTEPS:
            joint = np.argmax(np.maximum(np.sqrt(give * self._stiffness), give * self._damping))
            raise InputError(
                f"the stiffness or damping of {self.robot.joint_names[joint]} is too high for its "
                f"inertia: a step needs {count} substeps, and the most is {_MOST_SUBSTEPS}. "
                "Shorten the time step, or simulate rigid joints"
            )
        return count
