"""Python's side of the compiled cycle: it fills the record, and moves numbers in and out."""

import math
from typing import Any

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.control.kernels.feedback import KD, KP
from robot_mechanics.control.kernels.joints import friction_table
from robot_mechanics.control.law import BANDWIDTH
from robot_mechanics.model.measures import continuous_joints, has_inertias
from robot_mechanics.runtime.kernels import entry as kernel
from robot_mechanics.runtime.kernels.inertia import UNKNOWN_GEARING
from robot_mechanics.runtime.kernels.loop import FIRST_PERIOD
from robot_mechanics.runtime.kernels.record import layout, room_for
from robot_mechanics.runtime.options import OUTPUTS, ControllerLimits, Options

IDLE_WAIT = 0.01  # s
# Per N m of effort limit: a rotor inertia (kg m^2) that geared joints exceed, and a friction (N m)
# that they do not. The Panda's and UR5e's published values lie at 0.007 to 0.017, and under 0.1.
USUAL_ROTOR, MOST_STICTION = 0.005, 0.12


class Cycle:
    """One record, with the operations on it. ``cycle["name"]`` is a view of a per-joint field."""

    def __init__(self, robot: Robot, model: Robot) -> None:
        """``robot`` is what the drives compensate, ``model`` how the arm answers our commands."""
        self.dof, bodies = robot.dof, robot.internals.tree.bodies
        self._space = np.zeros(1, layout(room_for(len(bodies))))
        self.w = w = self._space[0]
        self._views: dict[str, Array] = {}
        self.path = np.zeros((1, 2, robot.dof))
        self._given_q, self._given_v = self["given_q"], self["given_v"]
        self.command, self.q, self.v, self.rows = (self[x] for x in ("command", "q", "v", "rows"))

        limits, actuators = robot.limits, model.actuators
        w["dof"], w["body_count"], w["gravity"] = robot.dof, len(bodies), robot.gravity
        w["told"][: len(bodies)] = np.column_stack([bodies["mass"], bodies["first_moment"]])
        w["friction"][: robot.dof] = friction_table(actuators)
        self.load_inertias(model)
        inertia = robot.mass_matrix(robot.home).diagonal() if has_inertias(robot) else np.ones(1)
        strength = np.where(np.isfinite(limits.effort), limits.effort, 30.0 * inertia.max())
        rotor = np.minimum(USUAL_ROTOR * strength, inertia.max()) * (actuators.armature == 0.0)
        self.set(
            wraps=continuous_joints(robot),
            lower=limits.lower,
            upper=limits.upper,
            velocity_limit=limits.velocity,
            approach=[[math.inf], [0.0], [0.0]] if limits._approach is None else limits._approach,
            stiction=MOST_STICTION * strength + np.maximum(actuators.coulomb, actuators.stiction),
            usual_rotor=rotor,
            most_rotor=rotor,
            friction_share=1.0,
            period=FIRST_PERIOD,
            softness=1.0,
            gearing=UNKNOWN_GEARING,
            ramp_time=1.0,
        )
        self.do(kernel.SAMPLE)  # Loads the compiled code.

    def __getitem__(self, name: str) -> Array:
        if name not in self._views:
            self._views[name] = self.w[name][..., : self.dof]
        return self._views[name]

    @property
    def longest_wait(self) -> float:
        """How long a host may wait for a state before the cycle has to run without one (s)."""
        w = self.w
        return min(float(w["period"]) * (1.0 if w["blind"] else 5.5), IDLE_WAIT)

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            if self.w[name].ndim:
                self[name][...] = value
            else:
                self.w[name] = value

    def load_inertias(self, model: Robot) -> None:
        self.w["bodies"][: self.w["body_count"]] = model.internals.tree.bodies

    def configure(self, options: Options, bounds: ControllerLimits) -> None:
        self.set(
            output=OUTPUTS.index(options.output),
            top_speed=bounds.top_speed,
            stream_limits=bounds.stream_limits,
            servo_lag=options.servo_lag,
            servo_tolerance=bounds.servo_tolerance,
            adds_gravity=options.robot_adds_gravity,
            margin=options.limit_margin,
            inner_limits=bounds.inner_limits,
            recovery_range=options.recovery_range,
            state_timeout=options.state_timeout,
            driver_period=options.driver_period,
            driver_delay=options.driver_delay,
            period=options.driver_period or self.w["period"],
            release_speed=options.release_speed,
            fastest=options.overspeed_factor * bounds.velocity,
            torque_limit=bounds.torque,
            torque_rate=bounds.torque_rate,
            deceleration=bounds.deceleration,
            largest_error=bounds.tracking_error,
            collision_torque=bounds.collision_torque,
        )

    def set_stop_gains(self, kp: Array | float, kd: Array | float) -> None:
        self["stop_gains"][KP], self["stop_gains"][KD] = kp, kd
        self.w["stop_damping"] = np.max(kd)

    def set_gains(self, table: Array) -> None:
        """Computed torque's. A stop is as soft as they are, to a point, but never any stiffer."""
        self["gains"][...] = table
        self.set_stop_gains(
            np.clip(table[KP], BANDWIDTH**2 / 9, BANDWIDTH**2),
            np.clip(table[KD], 2 * BANDWIDTH / 3, 2 * BANDWIDTH),
        )

    def step(self, t: float, q: Any, v: Any) -> int:
        """The first half of a cycle, and the second too unless a hosted law is due."""
        if q is None:
            return kernel.run(self._space, self.path, kernel.SILENCE, t)
        _put(self._given_q, q)
        _put(self._given_v, v)
        return kernel.run(self._space, self.path, kernel.STATE, t)

    def give_motors(self, q: Any, v: Any) -> None:
        _put(self["motor_q"], q)
        _put(self["motor_v"], v)
        self.w["motors_given"] = True

    def give_targets(self, q: Array | float, v: Array | float) -> bool:
        """Joint targets, with NaN for none. False if they are held back as wild."""
        self["target_q"][:], self["target_v"][:] = q, v
        self.do(kernel.TARGET)
        return not self.w["doubted_target"]

    def take_foreign_command(self, command: Any) -> bool:
        """Note what someone else has sent. False for a command that a driver would drop."""
        if len(command) != self.dof or not math.isfinite(sum(command)):
            return False
        self["foreign_command"][:] = command
        return True

    def do(self, operation: int, x: float = 0.0) -> int:
        return kernel.run(self._space, self.path, operation, x)

    def preview(self, ahead: float) -> Array:
        """The rows that the reference will have in ``ahead`` seconds, as far as is known."""
        self.do(kernel.SAMPLE, float(ahead))
        return self["probe"].copy()

    def copy_from(self, other: "Cycle") -> None:
        self._space.view(np.uint8)[:] = other._space.view(np.uint8)
        self.path = other.path


def _put(field: Array, values: Any) -> None:
    """What is not one number a joint becomes NaN, which the cycle knows how to treat."""
    try:
        field[:] = values if len(values) == len(field) else math.nan
    except (TypeError, ValueError, OverflowError):
        field[:] = math.nan
