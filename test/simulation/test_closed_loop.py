"""``simulate``, and the noise, delay and losses between plant and law."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.control import ComputedTorque, JointReference
from robot_mechanics.errors import InputError
from robot_mechanics.motion import point_to_point
from robot_mechanics.simulation import BuiltinPlant, Sensors, simulate
from support.plants import MujocoPlant

PANDA = Robot.bundled("panda")


def swing(robot):
    return point_to_point(robot, robot.home, robot.home + 0.6, speed_scale=0.5)


def observed(sensors, duration=1.0):
    """The log, and the step and state of each measurement that reached the law."""
    seen = []

    def note(plant, q, v):
        seen.append((round(plant.time / plant.dt), q, v))

    law = ComputedTorque(PANDA)
    options = {"duration": duration, "sensors": sensors, "on_step": note}
    log = simulate(BuiltinPlant(PANDA), law, swing(PANDA), **options)
    return log, *map(np.array, zip(*seen))


@pytest.mark.parametrize("kind", [BuiltinPlant, MujocoPlant])
@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_computed_torque_tracks(name, kind):
    robot = Robot.bundled(name)
    log = simulate(kind(robot), ComputedTorque(robot), swing(robot))
    assert log.rms_error() < 1e-4
    assert log.q[-1] == pytest.approx(robot.home + 0.6, abs=1e-4)


def test_noise_has_the_given_size_and_follows_the_seed():
    sensors = Sensors(position_noise=1e-4, velocity_noise=1e-2, seed=3)
    log, _, q, v = observed(sensors)
    assert np.std(q - log.q) == pytest.approx(1e-4, rel=0.05)
    assert np.std(v - log.v) == pytest.approx(1e-2, rel=0.05)
    assert (observed(sensors, 0.05)[2] == q[:50]).all()
    assert (observed(Sensors(position_noise=1e-4, seed=4), 0.05)[2] != q[:50]).all()


def test_a_delayed_state_is_the_earlier_true_one():
    log, _, q, _ = observed(Sensors(delay=0.004), 0.3)
    assert (q[4:] == log.q[:-4]).all() and (q[:4] == PANDA.home).all()


def test_the_torque_is_held_when_a_state_or_a_command_is_lost():
    log, steps, _, _ = observed(Sensors(drop_rate=0.2, velocity_noise=1e-4))
    held = (np.diff(log.torque, axis=0) == 0).all(axis=1)
    assert len(steps) == pytest.approx(800, abs=40)
    assert held[np.setdiff1d(range(1000), steps) - 1].all()
    assert held.mean() == pytest.approx(1 - 0.8**2, abs=0.05)


def test_a_reference_function_needs_a_duration():
    plant, law = BuiltinPlant(PANDA), ComputedTorque(PANDA)

    def reference(_):
        return JointReference.hold(PANDA.home + 0.01)

    with pytest.raises(InputError, match="give a duration"):
        simulate(plant, law, reference)
    with pytest.raises(InputError, match="the most is"):
        simulate(plant, law, reference, duration=1e9)
    log = simulate(plant, law, reference, duration=1.5)
    assert log.error[0] == pytest.approx(0.01) and log.rms_error(1.4) < 0.2 * log.rms_error()


@pytest.mark.parametrize(
    "fault", [{"delay": -1}, {"drop_rate": 2}, {"position_noise": np.nan}, {"seed": 1.5}]
)
def test_impossible_sensors_are_refused_by_name(fault):
    with pytest.raises(InputError, match=next(iter(fault))):
        Sensors(**fault)
