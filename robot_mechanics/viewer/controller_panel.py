"""The choice of control law, stop and reset, and live plots of error and torque."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from robot_mechanics_interfaces.msg import ControllerState
from std_srvs.srv import Trigger

from robot_mechanics.control import LAWS
from robot_mechanics.errors import RobotMechanicsError
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.viewer.target_panel import note

_WINDOW = 10.0  # s of history in the plots
_FLAT = 1e-3  # mrad or N m
_COLORS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#17becf")


class ControllerPanel:
    """Appears with the first ``controller/state``, so a stock controller has none."""

    def __init__(self, gui: Any, joint_names: Sequence[str], arm: ArmClient) -> None:
        self._arm, self._dof = arm, len(joint_names)
        self._history: deque[tuple[float, Any, Any]] = deque()
        self._state: ControllerState | None = None
        self._plotted: ControllerState | None = None
        self._law_shown = self._refusal = ""
        with gui.add_folder("Controller", visible=False) as self._folder:
            self._law = gui.add_dropdown("Law", tuple(LAWS))
            gui.add_button_group("Arm", ("Stop", "Reset")).on_click(self._on_button)
            self._status = gui.add_html("")
            self._plots = [
                _add_plot(gui, title, joint_names) for title in ("Error (mrad)", "Torque (N m)")
            ]
            gui.add_html(_legend(joint_names))
        self._law.on_update(self._on_law)
        arm.listen(ControllerState, "controller/state", self._record)

    def refresh(self) -> None:
        """Send the latest state and plots to the browsers."""
        if (state := self._state) is None:
            return
        self._folder.visible = True
        if state.law != self._law_shown:
            self._law.value = self._law_shown = state.law
        parts = [state.mode, state.reason, *state.warnings, self._refusal]
        self._status.content = note(". ".join(filter(None, parts)))
        if self._history and state is not self._plotted:
            self._plotted = state
            times, errors, torques = (np.array(column) for column in zip(*self._history))
            for plot, values in zip(self._plots, (1e3 * errors, torques)):
                # Any message makes the browser draw the whole scene, so an arm at rest sends none.
                shown = np.array(plot.data[1:])
                if len(shown[0]) < 2 or np.ptp(np.hstack([shown, values.T]), axis=1).max() > _FLAT:
                    plot.data = (times - times[-1], *values.T)

    def _record(self, state: ControllerState) -> None:
        self._state, now = state, time.monotonic()
        if len(state.error) == len(state.torque) == self._dof:
            self._history.append((now, state.error, state.torque))
        while self._history and now - self._history[0][0] > _WINDOW:
            self._history.popleft()

    def _on_law(self, event: Any) -> None:
        law = self._law.value
        if event.client is not None:
            self._ask(lambda: self._arm.set_parameters("controller", {"law": law}))
            if self._refusal:
                self._law_shown = ""

    def _on_button(self, event: Any) -> None:
        service = f"controller/{event.target.value.lower()}"

        def call() -> None:
            if not (response := self._arm.call(Trigger, service)).success:
                raise RobotMechanicsError(response.message)

        self._ask(call)

    def _ask(self, request: Callable[[], None]) -> None:
        try:
            request()
            self._refusal = ""
        except RobotMechanicsError as error:
            self._refusal = f"Refused: {error}"


def _color(joint: int) -> str:
    return _COLORS[joint % len(_COLORS)]


def _add_plot(gui: Any, title: str, joint_names: Sequence[str]) -> Any:
    series = [
        {"label": name, "stroke": _color(i), "width": 1.5} for i, name in enumerate(joint_names)
    ]
    return gui.add_uplot(
        data=tuple(np.zeros((1 + len(series), 1))),
        series=({"label": "s"}, *series),
        title=title,
        scales={"x": {"time": False, "auto": False, "range": (-_WINDOW, 0.0)}},
        legend={"show": False},
        height=150,
    )


def _legend(joint_names: Sequence[str]) -> str:
    keys = (f'<b style="color: {_color(i)}">{i + 1}</b>' for i in range(len(joint_names)))
    return f'<div style="text-align: center; font-size: 13px">joints {" ".join(keys)}</div>'
