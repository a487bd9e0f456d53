"""What all laws share: defaults, limits, and refusing bad input."""

from dataclasses import replace

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.control import LAWS, ComputedTorque, JointReference, Servo, make_law
from robot_mechanics.errors import DescriptionError, InputError
from robot_mechanics.simulation import BuiltinPlant, Sensors, simulate
from support.plants import MujocoPlant
from support.robots import planar_arm, random_robot
from support.scenarios import hold, track, waves

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
RIGID = [name for name, law in LAWS.items() if not law.needs_motor_state]
TRACKING = [name for name in RIGID if LAWS[name].follows_reference]
OTHERS = {
    "one joint": lambda: planar_arm(0.5, gravity=[0, -9.81, 0]),
    "planar": lambda: planar_arm(0.5, 0.4, 0.3, 0.2, gravity=[0, -9.81, 0]),
    "tree with mimics": lambda: random_robot(1),
    "long chain": lambda: random_robot(2, 14, branching=0),
}


@pytest.mark.parametrize("robot", [PANDA, UR5E], ids=["panda", "ur5e"])
@pytest.mark.parametrize("name", TRACKING)
def test_default_gains_track_in_mujoco_and_bear_a_delay(name, robot):
    bound = 1e-3 if LAWS[name].compliant else 1e-4
    assert track(make_law(name, robot), waves(robot, 0.2), 0.7).rms_error() < bound
    late = track(make_law(name, robot), waves(robot, 0.2), 0.7, sensors=Sensors(delay=0.004))
    assert late.rms_error() < 3e-3 and np.abs(np.diff(late.torque[-200:], 2, axis=0)).max() < 0.01


@pytest.mark.parametrize("kind", OTHERS)
@pytest.mark.parametrize("name", TRACKING)
def test_default_gains_suit_other_robots(name, kind):
    robot = OTHERS[kind]()
    plant, reference = BuiltinPlant(robot, robot.home + 0.01, 2e-3), waves(robot, 0.1)
    log = simulate(plant, make_law(name, robot), reference, duration=1.5)
    assert log.rms_error(1.3) < 2e-3


@pytest.mark.parametrize("name", RIGID)
def test_the_torque_keeps_to_its_limit_and_knows_a_told_payload(name):
    robot = PANDA.copy()
    law, rest = make_law(name, robot, friction_compensation=0), JointReference.hold(robot.home)
    robot.set_payload(1.5, (0.0, 0.02, 0.1))
    weight = robot.gravity_torque(robot.home)
    assert law.step(rest.q, rest.v, rest, 1e-3) == pytest.approx(weight, abs=1e-9)
    law.set_gains(torque_limit=3.0)
    assert np.abs(law.step(rest.q + 0.5, rest.v + 1, rest, 1e-3)).max() <= 3.0


@pytest.mark.parametrize("name", [*RIGID, "servo"])
def test_bad_gains_are_refused_by_name_and_change_nothing(name):
    owner = Servo(PANDA) if name == "servo" else make_law(name, PANDA)
    before = owner.gains
    first = owner.gain_table[0].name
    for gain in owner.gain_table:
        endless = [] if gain.maximum == np.inf else [np.inf]
        for value in [-1.0, np.nan, [1.0] * 5, "stiff", *endless]:
            with pytest.raises(InputError, match=f"^{gain.name} must"):
                owner.set_gains(**{first: 1.0, gain.name: value})
    with pytest.raises(InputError, match=f"no gain 'kq'; it has {first}"):
        owner.set_gains(kq=1.0)
    np.testing.assert_equal(owner.gains, before)


@pytest.mark.parametrize("name", RIGID)
def test_any_one_gain_may_be_at_its_least(name):
    reference = waves(PANDA)(0.3)
    for gain in LAWS[name].gain_table:
        if not gain.choices:
            law = make_law(name, PANDA, **{gain.name: gain.minimum})
            for dt in (0.0, 1e-3, 10.0, 1e-3):
                assert np.isfinite(law.step(PANDA.home, np.ones(7), reference, dt)).all()


@pytest.mark.parametrize("name", RIGID)
def test_bad_states_are_refused_and_the_law_goes_on(name):
    law, rest = make_law(name, PANDA), JointReference.hold(PANDA.home)
    good = {"q": list(rest.q), "v": [0] * 7, "reference": rest, "dt": 1e-3}
    expected = law.step(**good)
    for change, message in [
        ({"q": rest.q[:6]}, "q must hold 7"),
        ({"v": rest.v + np.nan}, r"v\[0\] is nan"),
        ({"dt": -1.0}, "dt must"),
        ({"reference": rest.q}, "JointReference"),
        ({"reference": replace(rest, a=rest.a + np.inf)}, "reference.a"),
        ({"v": rest.v + 1e200}, "finite"),
    ]:
        with pytest.raises(InputError, match=message), np.errstate(all="ignore"):
            law.step(**good | change)
        assert law.step(**good) == pytest.approx(expected)


@pytest.mark.parametrize("name", RIGID)
def test_a_robot_without_masses_is_refused(name):
    robot = Robot.from_dh([{"a": 0.5}], convention="standard", angles="radians")
    with pytest.raises(DescriptionError, match="mass"):
        make_law(name, robot)


def test_computed_torque_is_critically_damped_in_every_joint():
    plant = MujocoPlant(UR5E, UR5E.home - 0.01, 2e-4)
    hold(ComputedTorque(UR5E), plant, 0.1)
    assert UR5E.home - plant.q == pytest.approx(0.01 * (1 + 3) * np.exp(-3), rel=0.02)


def test_integral_action_removes_the_sag():
    sags = []
    for ki in (0.0, 8000.0):
        plant = MujocoPlant(UR5E, payload=0.2)
        hold(ComputedTorque(UR5E, ki=ki), plant, 1.0)
        sags.append(np.abs(plant.q - UR5E.home).max())
    assert sags[1] < 1e-3 * sags[0]


def test_the_integral_does_not_wind_up():
    rest, weight = JointReference.hold(UR5E.home), UR5E.gravity_torque(UR5E.home)

    def integral_after_being_blocked(**gains):
        law = ComputedTorque(UR5E, ki=8000, **gains)
        for _ in range(2000):
            law.step(rest.q - 0.05, rest.v, rest, 1e-3)
        law.set_gains(torque_limit=np.inf)
        return np.abs(law.step(rest.q, rest.v, rest, 1e-3) - weight).max()

    assert integral_after_being_blocked(torque_limit=30) < 2
    assert integral_after_being_blocked(integral_limit=5) == pytest.approx(5)


def test_a_guided_arm_yields_and_then_stays():
    law, plant = make_law("gravity_compensation", UR5E, damping=3.0), MujocoPlant(UR5E)
    hold(law, plant, 0.3)
    assert plant.q == pytest.approx(UR5E.home, abs=1e-6)
    plant.set_wrench([0, 0, 2.0, 0, 0, 0])
    hold(law, plant, 0.1)
    plant.set_wrench(np.zeros(6))
    released = plant.v
    hold(law, plant, 1.0)
    assert UR5E.fk(plant.q)[2, 3] > UR5E.fk(UR5E.home)[2, 3] + 0.01
    assert plant.v == pytest.approx(np.exp(-3.0) * released, abs=1e-3)
