"""The programs of examples/ that need no running arm do what they say."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from robot_mechanics import Robot

pytestmark = pytest.mark.once

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def printed_by(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def numbers(name):
        runpy.run_path(str(EXAMPLES / name))
        return [float(x) for x in re.findall(r"[-+]?\d+\.\d+", capsys.readouterr().out)]

    return numbers


def test_the_posture_swings_the_elbow_and_leaves_the_tool(printed_by):
    left, first_miss, right, second_miss = printed_by("ik_posture.py")
    assert abs(left - right) > 0.2 and max(first_miss, second_miss) <= 0.01


def test_the_planned_way_keeps_its_clearance_and_arrives(printed_by):
    clearance, miss = printed_by("plan_around.py")
    assert clearance > 18.0 and miss < 2.0


def test_the_identified_model_tracks_far_better(printed_by):
    described, identified = printed_by("identify_arm.py")
    assert identified < described / 50


def test_the_calibrated_model_has_the_true_distances(printed_by):
    printed_by("calibrate_arm.py")
    true, calibrated = Robot.bundled("ur5e"), Robot.from_urdf("calibrated.urdf", tip="tool0")
    Q = np.random.default_rng(1).uniform(-3, 3, (20, 6))
    # The wrist's centre does not depend on the marker, nor its distances on the device's frame.
    wanted = np.array([true.fk(q + [0, 0.01, -0.02, 0.01, 0, 0], "wrist_2_link")[:3, 3] for q in Q])
    found = np.array([calibrated.fk(q, "wrist_2_link")[:3, 3] for q in Q])
    distances = [np.linalg.norm(np.diff(points, axis=0), axis=1) for points in (wanted, found)]
    assert distances[1] == pytest.approx(distances[0], abs=5e-4)
