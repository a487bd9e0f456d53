"""Stop, Reset and the choice of law, with a note on what became of the last request."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from robot_mechanics_interfaces.msg import ControllerState

from robot_mechanics.control import LAWS
from robot_mechanics.errors import InputError, RobotMechanicsError
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.ros.node import RobotNode
from robot_mechanics.runtime.states import motor_names
from robot_mechanics.viewer.plots import Plots
from robot_mechanics.viewer.status import ArmStatus
from robot_mechanics.viewer.wording import law_title, sentence

_COMPILING_TIME = 600.0  # s


class ControllerControls:
    """No method waits: each request has a thread, so Stop is never behind another."""

    def __init__(self, node: RobotNode, client: ArmClient, status: ArmStatus) -> None:
        self._client, self._status = client, status
        self._patient = ArmClient(node=node, timeout=_COMPILING_TIME)
        self._motors = set(motor_names(node.robot.joint_names))
        self._plots = Plots(node.robot.joint_names)
        self._preparing = self._note = ""
        self._resets = 0
        client.listen(ControllerState, "controller/state", self._record)

    def close(self) -> None:
        self._patient.close()

    def view(self) -> dict[str, Any] | None:
        status = self._status
        if (state := status.state) is None:
            return None
        if self._resets != status.resets:
            self._resets, self._note = status.resets, ""
        if status.is_silent and self._preparing:
            self._note = f"the change to {law_title(self._preparing)} is not confirmed"
            self._preparing = ""
        notes = [self._note, *([] if status.is_silent else state.warnings)]
        if self._preparing:
            notes.insert(0, f"preparing {law_title(self._preparing)}, which can take a minute…")
        elastic = self._motors <= status.arm.heard_of
        usable = [name for name, law in LAWS.items() if elastic or not law.needs_motor_state]
        if state.law == "drives":  # The arm takes positions or velocities, so no law applies.
            usable = []
        return {
            "laws": {name: law_title(name) for name in (*usable, state.law)},
            "law": state.law,
            # During a stop the state names the law that stops, and not the chosen one.
            "can_choose": not (self._preparing or status.is_silent or status.is_stopped),
            "can_reset": status.is_stopped and not status.is_silent,
            "note": " ".join(map(sentence, filter(None, notes))),
            "plots": self._plots.html(),
        }

    def stop(self) -> None:
        if self._status.state is not None:
            self._status.stop_asked = True
        self._ask("STOP", self._stop)

    def reset(self) -> None:
        self._ask("Reset", self._client.reset)

    def choose_law(self, name: str) -> None:
        def change() -> None:
            try:
                self._patient.set_parameters("controller", {"law": name})
                self._note = ""
            finally:
                if self._preparing == name:
                    self._preparing = ""

        self._ask(f"the change to {law_title(name)}", change, preparing=name)

    def _stop(self) -> None:
        try:
            self._client.stop()
        except InputError:  # A refusal is an answer too.
            self._status.stop_asked = False
            raise
        self._status.stop_asked = False

    def _ask(self, what: str, request: Callable[[], None], preparing: str = "") -> None:
        def run() -> None:
            try:
                request()
            except InputError as error:
                self._note = f"{what} was refused: {error}"
            except RobotMechanicsError as error:
                self._note = f"{what} got {error}"

        self._note, self._preparing = "", preparing or self._preparing
        threading.Thread(target=run, daemon=True).start()

    def _record(self, state: ControllerState) -> None:
        self._plots.add(state.error, state.torque)
