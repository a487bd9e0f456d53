"""The payload estimator and the wrench observer, with MuJoCo and a real Panda as the truth."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.errors import InputError
from robot_mechanics.estimation.online.payload import PayloadEstimator
from robot_mechanics.estimation.online.wrench import WrenchObserver
from robot_mechanics.model.inertia import impossibility
from support.plants import MujocoPlant
from support.robots import planar_arm, random_robot
from support.scenarios import COM, INERTIA, NOISY, observe, waves


def follow_exactly(truth, estimator, seconds, dt=1e-3):
    """Feed states of `waves` with the torque that the robot `truth` needs between them."""
    reference = waves(truth)
    for time in np.arange(0, seconds, dt):
        now, middle = reference(time), reference(time - dt / 2)
        tau = truth.inverse_dynamics(middle.q, middle.v, middle.a) + truth.friction_torque(middle.v)
        estimator.update(now.q, now.v, tau, dt)


@pytest.mark.once
def test_an_untold_mass_is_within_two_percent_after_three_noisy_seconds():
    robot = Robot.bundled("panda")
    estimator = PayloadEstimator(robot)
    observe(robot, MujocoPlant(robot, payload=(2.0, COM, INERTIA)), estimator, 3.0, sensors=NOISY)
    estimate = estimator.estimate()
    print(estimate)
    assert estimate.mass == pytest.approx(2.0, rel=0.02)
    assert estimate.com == pytest.approx(COM, abs=0.01)
    assert abs(estimate.mass - 2.0) < 4 * estimate.mass_std < 0.08
    assert (np.abs(estimate.com - COM) < 4 * estimate.com_std).all()
    assert (np.abs(estimate.inertia - INERTIA) < 4 * estimate.inertia_std).all()


@pytest.mark.once
def test_a_payload_picked_up_in_mid_run_is_found_and_cures_the_tracking():
    robot = Robot.bundled("panda")
    plant, estimator = MujocoPlant(robot), PayloadEstimator(robot)

    def each_step():
        step = round(plant.time / plant.dt)
        if step == 1000:
            plant.set_payload(2.0, COM, INERTIA)
        if step % 50 == 0:
            estimator.update_model(robot)

    log = observe(robot, plant, estimator, 4.0, sensors=NOISY, each_step=each_step)
    print(robot.payload, log.rms_error(3.5), np.abs(log.error).max())
    assert robot.payload.mass == pytest.approx(2.0, rel=0.02)
    assert log.rms_error(3.5) < 0.05 * np.abs(log.error).max()


@pytest.mark.parametrize("seed", range(3))
def test_all_ten_parameters_on_any_chain(seed):
    robot = random_robot(seed, 14, branching=0, gravity=[1, 2, -9])
    truth = robot.copy()
    truth.set_payload(2.0, COM, INERTIA)
    robot.set_payload(0.5, -COM)
    estimator = PayloadEstimator(robot, memory=100)
    follow_exactly(truth, estimator, 3.0, dt=2e-3)
    estimate = estimator.estimate()
    assert estimate.mass == pytest.approx(2.0, abs=1e-3)
    assert estimate.com == pytest.approx(COM, abs=2e-4)
    assert estimate.inertia == pytest.approx(INERTIA, abs=5e-4)


@pytest.mark.parametrize("mass", [0.0, 2.0])
def test_an_arm_at_rest_does_not_wind_it_up_and_it_says_what_it_cannot_see(mass):
    robot = Robot.bundled("panda")
    truth, estimator = robot.copy(), PayloadEstimator(robot)
    truth.set_payload(mass, COM)
    q, rng = robot.home, np.random.default_rng(1)
    tau = truth.gravity_torque(q)
    for step in range(1, 6001):
        estimator.update(q, rng.normal(0, 1e-3, 7), tau + rng.normal(0, 0.05, 7), 0.01)
        if step % 100 == 0:
            estimate = estimator.estimate()
            assert estimate.mass == pytest.approx(mass, abs=0.02) and estimate.mass >= 0
            assert impossibility(estimate.inertia) is None and np.abs(estimate.inertia).max() < 0.05
    if mass:  # The flange points down, so the weight shows nothing of the centre's z.
        assert estimate.com_std[2] > 20 * estimate.com_std[0]


@pytest.mark.once
def test_a_real_panda_without_a_payload_weighs_next_to_nothing(data_dir):
    log = np.genfromtxt(data_dir / "panda/excitation.csv", delimiter=",", skip_header=1)
    robot = Robot.bundled("panda")
    estimator, observer, masses, forces = PayloadEstimator(robot), WrenchObserver(robot), [], []
    for step, (before, row) in enumerate(zip(log[:8000], log[1:])):
        for each in (estimator, observer):
            each.update(*np.split(row[1:], 3), row[0] - before[0])
        if step > 1000 and step % 100 == 0:
            masses.append(estimator.estimate().mass)
            forces.append(np.linalg.norm(observer.wrench()[:3]))
    print(np.max(masses), np.median(masses), np.median(forces), np.max(forces))
    assert np.max(masses) < 0.3 and np.median(forces) < 5


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_a_push_on_a_moving_arm_is_seen_with_the_stated_lag(name):
    robot = Robot.bundled(name)
    plant, observer, seen = MujocoPlant(robot), WrenchObserver(robot, bandwidth=50), []
    wrench = np.array([10, -5, 8, 0.02, -0.03, 0.01])

    def each_step():
        seen.append(observer.wrench())
        if len(seen) == 301:
            plant.set_wrench(wrench)

    observe(robot, plant, observer, 0.6, each_step=each_step)
    print(np.abs(seen[:301]).max(), seen[320] / wrench, seen[-1] - wrench)
    assert np.abs(seen[:301]).max() < 0.02
    assert seen[320][:3] == pytest.approx((1 - np.exp(-1)) * wrench[:3], abs=0.15)
    assert seen[-1] == pytest.approx(wrench, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_free_motion_of_any_tree_shows_no_external_torque(seed):
    robot = random_robot(seed)
    observer = WrenchObserver(robot)
    follow_exactly(robot, observer, 0.5)
    assert np.abs(observer.torque).max() < 1e-3


def test_telling_the_model_of_a_payload_in_motion_is_no_collision():
    robot = Robot.bundled("panda")
    observer, v = WrenchObserver(robot), np.ones(7)
    for step in range(10):
        if step == 5:
            robot.set_payload(3.0)
        q = robot.home + 1e-3 * step * v
        tau = robot.inverse_dynamics(q - 5e-4 * v, v, 0 * v) + robot.friction_torque(v)
        observer.update(q, v, tau, 1e-3)
        assert np.abs(observer.torque).max() < 1e-3


def test_a_force_that_a_stretched_arm_cannot_feel_is_not_invented():
    arm = planar_arm(0.5, 0.4)
    observer = WrenchObserver(arm)
    for _ in range(2):
        observer.update([0, 1e-7], [0, 0], [-0.9, -0.3], 1.0)
    assert np.abs(observer.wrench()).max() < 5
    assert observer.wrench() @ arm.jacobian([0, 1e-7]) == pytest.approx([0.9, 0.3], abs=1e-3)


@pytest.mark.parametrize("kind", [PayloadEstimator, WrenchObserver])
def test_bad_input_is_refused_and_spoils_nothing(kind):
    robot = Robot.bundled("panda")
    with pytest.raises(InputError, match="bandwidth"):
        kind(robot, bandwidth=0)
    estimator, q, zero = kind(robot), robot.home, np.zeros(7)
    tau = robot.gravity_torque(q)
    for state, name in [((q, zero * np.nan, tau, 1e-3), "v"), ((q, zero, tau, -1), "dt")]:
        with pytest.raises(InputError, match=name):
            estimator.update(*state)
    for v, dt in [(zero, 1e-3), (zero, 0), (zero + 1e200, 1e-3), (zero, 1e-3), (zero, 1e3)]:
        estimator.update(q, v, tau, dt)
    result = estimator.torque if kind is WrenchObserver else estimator.estimate().mass
    assert np.abs(result).max() < 1e-9
