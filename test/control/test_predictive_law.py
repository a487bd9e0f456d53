"""Predictive control under torque limits, with MuJoCo as the plant."""

import sys
from dataclasses import replace

import daqp
import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.control import ComputedTorque, JointReference, ModelPredictive
from robot_mechanics.errors import InputError, MissingDependencyError
from robot_mechanics.simulation import BuiltinPlant, simulate
from support.robots import random_robot
from support.scenarios import NOISY, saturating_move, track, unclipped_peak, waves

PANDA = Robot.bundled("panda")


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_it_tracks_better_than_saturated_computed_torque_within_the_limit(name):
    robot = Robot.bundled(name)
    move, limit = saturating_move(robot)
    plain = track(ComputedTorque(robot, torque_limit=limit), move, 1.6)
    log, peak = unclipped_peak(ModelPredictive(robot, torque_limit=limit), move, 1.6)
    assert (np.abs(plain.torque) == limit).any(axis=1).mean() > 0.1
    assert log.rms_error() < plain.rms_error() / 5
    assert (np.abs(log.torque) <= limit).all()
    assert 0.97 < peak < 1.01  # The plan keeps the limit; the last clip only trims.


@pytest.mark.once
def test_it_still_does_better_with_noise_and_a_wrong_model():
    move, limit = saturating_move(PANDA)
    errors = [
        track(kind(PANDA, torque_limit=limit), move, 1.6, sensors=NOISY, payload=0.1).rms_error()
        for kind in (ComputedTorque, ModelPredictive)
    ]
    assert errors[1] < errors[0] / 2


@pytest.mark.once
def test_it_plans_for_mimic_joints_and_without_a_preview():
    robot = random_robot(1, gravity=[0, 0, 0])
    robot = robot.with_actuators(replace(robot.actuators, coulomb=0.0))
    motion = waves(robot, 0.1)

    def run(law):
        plant = BuiltinPlant(robot, dt=2e-3)
        return simulate(plant, law, lambda t: replace(motion(t), preview=None), duration=1.5)

    limit = 0.9 * np.abs(run(ComputedTorque(robot)).torque).max(axis=0)
    # With no reserve, both laws have the same torque to spend.
    log = run(ModelPredictive(robot, torque_limit=limit, reserve=0.0))
    assert (np.abs(log.torque) <= limit).all()
    assert log.rms_error() < run(ComputedTorque(robot, torque_limit=limit)).rms_error()


def test_away_from_the_limits_it_is_computed_torque():
    logs = [track(kind(PANDA), waves(PANDA), 0.2) for kind in (ComputedTorque, ModelPredictive)]
    assert logs[1].torque == pytest.approx(logs[0].torque, abs=1e-9)


def test_the_warm_start_saves_iterations_and_plans_keep_their_period(monkeypatch):
    solve, warm, cold = daqp.solve, [], []

    def counted(*problem, **start):
        cold.append(solve(*problem)[3]["iterations"])
        result = solve(*problem, **start)
        warm.append(result[3]["iterations"])
        return result

    monkeypatch.setattr(daqp, "solve", counted)
    move, limit = saturating_move(PANDA)
    track(ModelPredictive(PANDA, torque_limit=limit), move, 1.2)
    assert 20 < len(warm) <= 1.2 / 0.02 and sum(warm) < 0.7 * sum(cold)


def test_a_bad_preview_and_a_missing_solver_are_named(monkeypatch):
    rest = JointReference.hold(PANDA.home)
    for rows in (np.zeros(7), np.full((3, 7), np.nan), None):
        reference = replace(rest, preview=lambda _, rows=rows: rows)
        with pytest.raises(InputError, match="reference.preview"):
            ModelPredictive(PANDA).step(rest.q, rest.v, reference, 1e-3)
    monkeypatch.setitem(sys.modules, "daqp", None)
    with pytest.raises(MissingDependencyError, match="pip install daqp"):
        ModelPredictive(PANDA)
