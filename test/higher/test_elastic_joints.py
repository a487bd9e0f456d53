"""The elastic plant against closed forms, and the flatness law against rigid computed torque."""

import numpy as np
import pytest

from robot_mechanics import InputError
from robot_mechanics.control import ComputedTorque, Flatness, JointReference
from robot_mechanics.simulation import ElasticPlant
from support.elastic import PANDA, SPRINGS, OnMotorEncoders, flatness_law, rigid_law, track
from support.robots import planar_arm

LINK = planar_arm(0.5)  # 0.25 kg m², and no gravity torque


def twists(plant, torque, steps):
    found = []
    for _ in range(steps):
        plant.step([torque])
        found.append((plant.motor_q - plant.q)[0])
    return np.array(found), plant.dt * np.arange(1, steps + 1)


@pytest.mark.parametrize("damping", [0.0, 1.0])
def test_a_step_in_torque_rings_as_two_masses_on_a_spring(damping):
    plant = ElasticPlant(LINK, dt=2e-4, stiffness=1000, damping=damping, motor_inertia=0.5)
    found, time = twists(plant, 3.0, 1000)
    decay, squared = 6 * damping / 2, 6 * 1000  # 1 / 0.25 + 1 / 0.5 = 6
    rate = np.sqrt(squared - decay**2)
    ringing = np.exp(-decay * time) * (np.cos(rate * time) + decay / rate * np.sin(rate * time))
    assert found == pytest.approx(1e-3 * (1 - ringing), abs=2e-6)
    assert 0.25 * plant.v + 0.5 * plant.motor_v == pytest.approx(3.0 * time[-1])


def test_the_link_waits_until_the_motor_has_crossed_the_play():
    plant = ElasticPlant(LINK, stiffness=1000, backlash=0.02, motor_inertia=0.5)
    found, time = twists(plant, 1.0, 99)
    assert found == pytest.approx(time**2) and plant.v == 0.0
    twists(plant, 1.0, 3)
    assert plant.v > 0.0


def test_the_springs_start_out_holding_the_arm():
    plant = ElasticPlant(PANDA, **SPRINGS)
    for _ in range(100):
        plant.step(PANDA.gravity_torque(PANDA.home))
    assert plant.q == pytest.approx(PANDA.home, abs=1e-5)


@pytest.fixture(scope="module")
def rigid_error():
    return track(rigid_law(OnMotorEncoders)).rms_error()


@pytest.mark.once
def test_flatness_is_ten_times_better_than_rigid_computed_torque(rigid_error):
    error = track(flatness_law()).rms_error()
    assert error < rigid_error / 10
    assert error < track(rigid_law(ComputedTorque)).rms_error() / 10
    assert error < track(flatness_law(backlash=0.0)).rms_error()


@pytest.mark.once
@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_a_wrong_stiffness_still_beats_the_rigid_law(rigid_error, factor):
    assert track(flatness_law(factor)).rms_error() < rigid_error / 3


@pytest.mark.once
def test_feedforward_alone_follows_the_reference():
    law = flatness_law(kp=0.0, kd=0.0, kv=0.0, backlash=0.0)
    assert np.abs(track(law, backlash=0.0).error[:500]).max() < 1e-3


def test_bad_input():
    with pytest.raises(InputError, match="motor_inertia above 0, for panda_joint1"):
        ElasticPlant(PANDA, stiffness=1000)
    with pytest.raises(InputError, match="too high for its inertia"):
        ElasticPlant(PANDA, stiffness=1e12, motor_inertia=0.1)
    with pytest.raises(InputError, match="set_motor_state"):
        Flatness(PANDA).step(PANDA.home, np.zeros(7), JointReference.hold(PANDA.home), 1e-3)
