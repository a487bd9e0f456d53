"""The control laws of one controller, and changing between them without a step in torque."""

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.control import ComputedTorque, ControlLaw, JointReference, make_law

FADE_TIME = 0.3  # s


class Laws:
    """Keeps each law that was asked for, with its gains. ``active`` is the one that runs."""

    def __init__(self, model: Robot) -> None:
        self._model = model
        self._built: dict[str, ControlLaw] = {}
        self.stiff = self.chosen = self.active = self.get(ComputedTorque.name)
        self._fade_from: Array | None = None
        self._offset = np.zeros(model.dof)
        self._fading = 0.0  # s left

    def get(self, name: str) -> ControlLaw:
        """The law of this name. The first call builds it, which may take seconds."""
        if name not in self._built:
            self._built[name] = make_law(name, self._model)
        return self._built[name]

    def activate(self, law: ControlLaw, torque_limit: Array) -> None:
        """Run ``law`` from its initial state."""
        law.set_gains(torque_limit=torque_limit)
        law.reset()
        self.active = law
        self.stop_fading()

    def for_stopping(self) -> ControlLaw:
        """A law that holds each joint. The chosen one if it does, since it may know the load."""
        law = self.chosen
        return self.stiff if law.compliant or law.accepts_wrench else law

    def fade_from(self, torque: Array) -> None:
        """Make the next torque equal this one, and let the difference die away."""
        self._fade_from = torque

    def stop_fading(self) -> None:
        self._fade_from, self._fading = None, 0.0

    def step(self, q: Array, v: Array, reference: JointReference, dt: float) -> Array:
        torque = self.active.step(q, v, reference, dt)
        if self._fade_from is not None:
            self._offset, self._fade_from = self._fade_from - torque, None
            self._fading = FADE_TIME
        if self._fading <= 0.0:
            return torque
        left = self._fading / FADE_TIME
        self._fading -= dt
        return torque + left * left * (3.0 - 2.0 * left) * self._offset
