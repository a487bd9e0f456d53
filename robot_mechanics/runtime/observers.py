"""The estimators that run beside the control law."""

import numpy as np

from robot_mechanics import Robot
from robot_mechanics._checks import Array
from robot_mechanics.estimation.payload import PayloadEstimator
from robot_mechanics.estimation.wrench import WrenchObserver
from robot_mechanics.runtime.options import Bounds, Options
from robot_mechanics.runtime.states import State

MODEL_UPDATE_PERIOD = 0.05  # s


class Observers:
    """``payload`` and ``wrench`` are None unless the options ask for them."""

    def __init__(self, model: Robot) -> None:
        self.payload: PayloadEstimator | None = None
        self.wrench: WrenchObserver | None = None
        self._model = model
        self._prepared: tuple[PayloadEstimator | None, WrenchObserver | None] = (None, None)
        self._collision_torque: Array | None = None
        self._updates_model = False
        self._since_update = 0.0

    def prepare(self, options: Options) -> None:
        """Build what :meth:`configure` will turn on. It may take seconds, beside the loop."""
        payload, wrench = None, None
        if options.estimate_payload or options.update_payload:
            payload = self.payload or PayloadEstimator(self._model)
        if options.estimate_wrench or np.any(options.collision_torque):
            wrench = self.wrench or WrenchObserver(self._model)
        self._prepared = payload, wrench

    def configure(self, bounds: Bounds, options: Options) -> None:
        watching = bool(np.isfinite(bounds.collision_torque).any())
        self._collision_torque = bounds.collision_torque if watching else None
        self._updates_model = options.update_payload
        self.payload, self.wrench = self._prepared

    def restart(self) -> None:
        """Forget the past, after a time in which the torque on the arm is not known."""
        for estimator in (self.payload, self.wrench):
            if estimator is not None:
                estimator.reset()

    def update(self, state: State, torque: Array) -> None:
        """Take the torque that acted until ``state``."""
        if self.wrench is not None:
            self.wrench.update(state.q, state.v, torque, state.dt)
        if self.payload is None:
            return
        self.payload.update(state.q, state.v, torque, state.dt)
        self._since_update += state.dt
        if self._updates_model and self._since_update >= MODEL_UPDATE_PERIOD:
            self._since_update = 0.0
            self.payload.update_model(self._model)

    def collision(self) -> str:
        """What shows a collision, or nothing."""
        if self.wrench is None or self._collision_torque is None:
            return ""
        felt = self.wrench.torque
        excess = np.abs(felt) - self._collision_torque
        joint = int(excess.argmax())
        if excess[joint] <= 0.0:
            return ""
        return (
            f"{self._model.joint_names[joint]} feels an external torque of {felt[joint]:.3g}, "
            f"over collision_torque ({self._collision_torque[joint]:g})"
        )
