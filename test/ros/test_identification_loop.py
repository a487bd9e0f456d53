"""The whole loop with the real commands and nodes: excite, record, identify, load and track."""

import signal
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from robot_mechanics import Robot
from robot_mechanics.cli.main import main
from robot_mechanics.estimation import read_recording
from support.crooked import reweighed
from support.driver import PLAIN, Operator
from support.ros import COARSE, TIMEOUT, Graph

pytestmark = [pytest.mark.ros, pytest.mark.once]

PANDA = Robot.bundled("panda")


@pytest.fixture(autouse=True)
def _arm_with_other_masses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    factors = [1.2, 0.8, 1.2, 1.2, 0.8, 1.2, 0.8]
    (tmp_path / "true.urdf").write_text(reweighed(PANDA, factors).urdf)


def start(graph, description, **step):
    noise = {"position_noise": 1e-6, "velocity_noise": 1e-4, "effort_noise": 0.05}
    pace = {"lockstep": True, "real_time_factor": 0.0, **step}
    graph.start("simulator", wait=False, robot="true.urdf", tip=PANDA.tip, **pace, **noise)
    graph.start("controller", robot=description, tip=PANDA.tip, state_timeout=0.0, **PLAIN)
    return Operator(graph)


def record(graph, *words):
    command = [sys.executable, "-m", "robot_mechanics.cli", "record", *words, "--wait", "120"]
    command += ["--namespace", graph.namespace]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def tracking_error(arm):
    arm.wait(0.5)
    del arm.states[:-1]
    for swing in ([0.6, 0.5, -0.5, 0.6, 0.5, 0.4, 0.6], np.zeros(7)):
        assert arm.move(PANDA.home + swing, 1.5).error_code == 0
    return np.sqrt(np.mean(np.square([state.error for state in arm.states])))


def test_an_identified_description_tracks_ten_times_better():
    assert main(["excite", "--duration", "16"]) == 0
    with Graph() as graph:
        before = tracking_error(start(graph, "panda"))
        recorder = record(graph, "--play", "excitation.csv")
        errors = recorder.communicate(timeout=2 * TIMEOUT)[1]
        assert recorder.returncode == 0, errors
    assert main(["identify", "recording.csv"]) == 0
    with Graph() as graph:
        after = tracking_error(start(graph, "identified.urdf"))
    print(f"tracking error: {before:.2e} rad RMS before, {after:.2e} after")
    assert after < before / 10


def test_an_interrupted_recording_is_kept_and_never_replaced(capsys):
    with Graph() as graph:
        arm = start(graph, "panda", **COARSE)
        recorder = record(graph)
        assert "Recording." in recorder.stderr.readline()
        arm.wait(0.5)
        recorder.send_signal(signal.SIGINT)
        assert "Traceback" not in recorder.communicate(timeout=TIMEOUT)[1]
    log = read_recording(PANDA, "recording.csv")
    assert recorder.returncode == 0 and log.time[-1] > 0.2
    assert log.q[-1] == pytest.approx(PANDA.home, abs=0.05)
    assert main(["record"]) == 2 and "replaces nothing" in capsys.readouterr().err
