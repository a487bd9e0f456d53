"""A control law and a plant in one loop, without ROS."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robot_mechanics._checks import Array, positive
from robot_mechanics.control import ControlLaw, JointReference
from robot_mechanics.errors import InputError
from robot_mechanics.motion import Trajectory
from robot_mechanics.simulation.plant import Plant
from robot_mechanics.simulation.sensors import Channel, Sensors, has_motor_encoders

# The log of a 7-joint arm then takes 2.3 GB.
MOST_STEPS = 10_000_000


@dataclass(frozen=True)
class SimulationLog:
    """One row a step: the true state at ``time`` (s), and the torque applied from then on."""

    time: Array
    q: Array
    v: Array
    torque: Array
    reference: Array

    @property
    def error(self) -> Array:
        """``reference - q`` (rad or m)."""
        return self.reference - self.q

    def rms_error(self, start: float = 0.0) -> float:
        """The root mean square of the error over all joints, from the time ``start`` (s) on."""
        if not start <= self.time[-1]:
            raise InputError(f"start is {start:g} s, but the log ends at {self.time[-1]:g} s")
        return float(np.sqrt(np.mean(self.error[self.time >= start] ** 2)))


def simulate(
    plant: Plant,
    law: ControlLaw,
    trajectory: Trajectory | Callable[[float], JointReference],
    *,
    duration: float | None = None,
    sensors: Sensors | None = None,
    on_step: Callable[[Plant, Array, Array], object] | None = None,
) -> SimulationLog:
    """Let ``law`` drive ``plant`` along ``trajectory`` for ``duration`` seconds (default: its own).

    The trajectory, or a function from time to a reference, starts at 0, as does the log's time.
    Neither plant nor law is reset, so a second call carries on from the first.
    ``on_step(plant, q, v)`` gets each measured state before the law does.
    """
    reference_at = _as_function(trajectory, law.reference_order)
    if duration is None:
        if not isinstance(trajectory, Trajectory):
            raise InputError("a reference function has no end of its own: give a duration")
        duration = max(trajectory.duration, plant.dt)
    dof, dt = plant.robot.dof, plant.dt
    count = max(round(positive(duration, "duration") / dt), 1)
    if count > MOST_STEPS:
        raise InputError(f"{duration:g} s are {count:,} steps; the most is {MOST_STEPS:,}")
    if law.needs_motor_state and not has_motor_encoders(plant):
        raise InputError(f"the law '{law.name}' needs motor-side encoders: use an elastic plant")

    channel = Channel(plant, sensors or Sensors())
    log = SimulationLog(np.arange(count, dtype=float) * dt, *np.empty((4, count, dof)))
    tau, answered = None, None
    for step in range(count):
        reference = reference_at(step * dt)
        state = channel.measure(step)
        # Until its first command the arm is held by its brakes, so nothing is lost before it.
        if tau is None or not channel.loses_state():
            q, v = state.q[:dof], state.v[:dof]
            if on_step is not None:
                on_step(plant, q, v)
            if law.needs_motor_state:
                law.set_motor_state(state.q[dof:], state.v[dof:])
            # As in the controller node, a late state meets the reference of its own time.
            seen = reference if state.step == step else reference_at(max(state.step, 0) * dt)
            command = law.step(q, v, seen, dt if answered is None else (step - answered) * dt)
            answered = step
            if tau is None or not channel.loses_command():
                tau = command
        log.q[step], log.v[step], log.reference[step] = plant.q, plant.v, reference.q
        plant.step(tau)
        log.torque[step] = plant.torque
    return log


def _as_function(
    trajectory: Trajectory | Callable[[float], JointReference], order: int
) -> Callable[[float], JointReference]:
    if isinstance(trajectory, Trajectory):
        return lambda time: JointReference.along(trajectory, time, order)
    return trajectory
