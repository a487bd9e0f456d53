"""Slotine-Li against Pinocchio's matrices, and with loads that only the plant knows."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.control import ComputedTorque, JointReference, SlotineLi
from robot_mechanics.model.inertia import impossibility
from robot_mechanics.simulation import BuiltinPlant, simulate
from support.plants import MujocoPlant
from support.robots import random_robot, random_urdf
from support.scenarios import NOISY, PAYLOAD, hold, track, waves

PANDA = Robot.bundled("panda")


@pytest.mark.parametrize("seed", range(4))
def test_the_regressor_is_the_true_one_in_the_reference_velocity(seed):
    robot, rng = random_robot(seed, gravity=[1, 2, -9]), np.random.default_rng(seed)
    law = SlotineLi(robot, slope=3, kd=2, friction_compensation=0, torque_limit=np.inf)
    robot.set_payload(*PAYLOAD, frame="link5")
    q, v, q_d, v_d, a_d = rng.normal(size=(5, robot.dof))
    v_r = v_d + 3 * (q_d - q)
    a = a_d + 3 * (v_d - v) + 2 * (v_r - v)
    tau = robot.mass_matrix(q) @ a + robot.coriolis_matrix(q, v) @ v_r + robot.gravity_torque(q)
    assert law.step(q, v, JointReference(q_d, v_d, a_d), 1e-3) == pytest.approx(tau, abs=1e-9)


@pytest.mark.once
def test_an_untold_two_kilograms_are_learnt():
    law = SlotineLi(PANDA)
    adaptive = track(law, waves(PANDA), 18.0, payload=PAYLOAD).rms_error(15.0)
    fixed = track(ComputedTorque(PANDA), waves(PANDA), 4.0, payload=PAYLOAD).rms_error(1.0)
    assert adaptive < 1e-3 and adaptive < fixed / 10
    assert law.payload.mass == pytest.approx(2.0, rel=0.02)
    assert law.payload.com == pytest.approx(PAYLOAD[1], abs=0.005)
    assert law.links["panda_link4"].mass == pytest.approx(3.587895)
    assert PANDA.payload is None


@pytest.mark.once
def test_adapting_the_links_mends_what_no_payload_explains():
    truth = PANDA.with_urdf(PANDA.urdf.replace("3.587895", "2.0").replace("3.228604", "4.5"))
    errors = {}
    for adapt in ("payload", "links"):
        law = SlotineLi(PANDA, adapt=adapt)
        log = simulate(MujocoPlant(truth, dt=2e-3), law, waves(PANDA), duration=6.0)
        errors[adapt] = log.rms_error(4.0)
        for body in [law.payload, *law.links.values()]:
            assert body.mass >= 0 and impossibility(body.inertia) is None
    assert errors["links"] < min(1e-3, errors["payload"] / 5)


def test_a_payload_that_is_dropped_is_unlearnt():
    robot = PANDA.copy()
    robot.set_payload(*PAYLOAD)
    law, plant = SlotineLi(robot), MujocoPlant(PANDA)
    assert law.payload.inertia == pytest.approx(PAYLOAD[2])
    hold(law, plant, 2.0)
    assert law.payload.mass < 0.05 and np.abs(plant.q - robot.home).max() < 2e-3


@pytest.mark.parametrize("adapt", ["payload", "links"])
def test_estimates_stay_possible_whatever_is_measured(adapt):
    law = SlotineLi(PANDA, adapt=adapt, torque_limit=np.inf, max_mass=3.0, max_size=0.2)
    rng, rest, masses = np.random.default_rng(0), JointReference.hold(PANDA.home), []
    for _ in range(300):
        law.step(rest.q + rng.normal(0, 0.5, 7), rng.normal(0, 2, 7), rest, 0.02)
        masses.append(law.payload.mass)
        assert np.linalg.norm(law.payload.com) <= 0.2 + 1e-9
        assert all(impossibility(x.inertia) is None for x in [law.payload, *law.links.values()])
    assert (min(masses), max(masses)) == (0.0, 3.0)


@pytest.mark.once
def test_noise_does_not_make_an_arm_at_rest_drift():
    law, plant = SlotineLi(PANDA), BuiltinPlant(PANDA, dt=2e-3)
    plant.set_payload(*PAYLOAD)
    simulate(plant, law, waves(PANDA, 0.0), duration=4.0, sensors=NOISY)
    before = law.payload
    simulate(plant, law, waves(PANDA, 0.0), duration=12.0, sensors=NOISY)
    assert law.payload.mass == pytest.approx(before.mass, abs=0.01)
    assert law.payload.com == pytest.approx(before.com, abs=1e-3)
    assert law.payload.inertia == pytest.approx(before.inertia, abs=1e-3)


def test_adaptation_pauses_while_a_torque_falls_short():
    rest = JointReference.hold(PANDA.home)
    sagged = rest.q - 0.02 * PANDA.jacobian(rest.q)[2]
    free, limited, overruled = SlotineLi(PANDA), SlotineLi(PANDA, torque_limit=10), SlotineLi(PANDA)
    for _ in range(50):
        for law in (free, limited, overruled):
            tau = law.step(sagged, rest.v, rest, 1e-3)
        overruled.set_applied_torque(0.8 * tau)
    assert free.payload.mass > 0.1
    assert limited.payload.mass == overruled.payload.mass == 0.0


@pytest.mark.once
def test_a_tree_without_a_tip_adapts_its_links():
    robot = Robot.from_urdf(random_urdf(1))
    truth = robot.copy()
    truth.set_payload(1.0, frame="link9")
    errors = [
        simulate(BuiltinPlant(truth, dt=2e-3), law, waves(robot, 0.1), duration=3.0).rms_error(2.0)
        for law in (SlotineLi(robot), SlotineLi(robot, adaptation_rate=0))
    ]
    assert not robot.tips and errors[0] < errors[1] / 5
