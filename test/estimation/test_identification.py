"""Identification on the real Panda log, and on MuJoCo's torques of arms whose truth is known."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from robot_mechanics import InputError, Robot
from robot_mechanics.dynamics import parameter_names, parameters
from robot_mechanics.estimation import identify, read_recording, torque_error
from support.crooked import reweighed
from support.logs import mujoco_torques, recording, sway
from support.robots import parse_leniently, random_robot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
DRIVES = {"rotor_inertia": 0.3, "viscous": 1.5, "coulomb": 2.0, "smoothing_velocity": 0.05}
TRUTH = reweighed(UR5E, [1.2, 0.8, 1.2, 0.8, 1.2, 0.8]).with_actuators(
    replace(UR5E.actuators, offset=0.4, **DRIVES)
)


def fit(robot, log, **options):
    return identify(robot, log.time, log.q, log.tau, log.v, **options)


def assert_physical(robot):
    for link in parse_leniently(robot.urdf).findall("link/inertial"):
        i = {name: float(x) for name, x in link.find("inertia").items()}
        tensor = [[i["i" + "".join(sorted(a + b))] for a in "xyz"] for b in "xyz"]
        small, middle, large = np.linalg.eigvalsh(tensor)
        assert float(link.find("mass").get("value")) > 0 and small + middle > large
    for name in ("rotor_inertia", "viscous", "coulomb"):
        assert (getattr(robot.actuators, name) >= 0).all()


def error_elsewhere(robot, truth):
    states = sway(truth, np.linspace(0.0, 60.0, 300), seed=9)
    difference = mujoco_torques(robot, *states) - mujoco_torques(truth, *states)
    return np.sqrt(np.mean(difference**2, axis=0))


@pytest.fixture(scope="module")
def log():
    return recording(TRUTH)


@pytest.fixture(scope="module")
def found(log):
    return fit(UR5E, log)


@pytest.mark.once
def test_half_of_the_real_panda_log_predicts_the_other_half(data_dir):
    log = read_recording(PANDA, data_dir / "panda/excitation.csv")
    first, second = zip(*(np.array_split(x, 2) for x in (log.time, log.q, log.tau, log.v)))
    robot = Robot.from_urdf(identify(PANDA, *first).robot.urdf, PANDA.tip)
    published = torque_error(PANDA, log.time, log.q, log.tau, log.v)
    errors = torque_error(robot, *second)
    print(f"published: {published.round(3)}\nidentified: {errors.round(3)}")
    assert published == pytest.approx([0.24, 0.56, 0.21, 0.28, 0.15, 0.10, 0.06], abs=0.015)
    assert errors.max() <= 0.2
    assert_physical(robot)


@pytest.mark.once
@pytest.mark.parametrize("with_velocities", [True, False])
def test_masses_rotors_friction_and_offsets_are_found(log, with_velocities):
    robot = fit(UR5E, log if with_velocities else replace(log, v=None)).robot
    assert error_elsewhere(robot, TRUTH).max() < 0.05 < error_elsewhere(UR5E, TRUTH).min()
    for name in ("viscous", "coulomb", "smoothing_velocity", "offset"):
        assert getattr(robot.actuators, name) == pytest.approx(
            getattr(TRUTH.actuators, name), abs=0.06
        )
    # The first two rotors cannot be told from their links.
    assert robot.actuators.armature[2:] == pytest.approx(0.3, abs=0.02)
    assert_physical(robot)


@pytest.mark.once
def test_the_stated_uncertainties_cover_the_truth(found):
    truth = dict(zip(parameter_names(TRUTH), parameters(TRUTH)))
    misses = [
        abs(each.after - sum(x * truth[name] for name, x in each.terms.items())) / each.deviation
        for each in found.base_parameters
    ]
    assert max(misses) < 5 and 0.2 < np.median(misses) < 1.5
    assert (found.error_fitted < found.error_held_out).all()
    assert (found.error_held_out < found.error_before / 10).all()


@pytest.mark.once
def test_the_pandas_rigid_bodies_have_43_base_parameters():
    names = [each.name for each in fit(PANDA, recording(PANDA)).base_parameters]
    assert len(set(names) & set(parameter_names(PANDA)[:70])) == 43


def test_only_fitted_values_change_in_the_urdf(found):
    def rest(urdf):
        return re.sub(r"\s*(<inertial>.*?</inertial>|<dynamics[^>]*>)", "", urdf, flags=re.S)

    assert rest(found.robot.urdf) == rest(UR5E.urdf) and found.robot.urdf != UR5E.urdf


def test_what_the_motion_does_not_show_stays_near_the_description():
    with pytest.warns(UserWarning, match="too poor") as caught:
        robot = fit(PANDA, recording(PANDA, 6.0, size=np.r_[np.zeros(6), 0.6])).robot
    assert "friction of panda_joint1" in str(caught[0].message)
    masses = [parameters(each)[:70:10] for each in (robot, PANDA)]
    assert masses[0] == pytest.approx(masses[1], rel=0.02)


@pytest.mark.once
def test_torques_that_no_arm_could_give_still_give_a_physical_one(log):
    with pytest.warns(UserWarning, match="opposite sign"):
        assert_physical(fit(UR5E, replace(log, tau=-log.tau)).robot)


@pytest.mark.parametrize("seed", range(2))
def test_trees_with_sliding_and_mimic_joints(seed):
    robot = random_robot(seed)
    truth = reweighed(robot, np.resize([1.2, 0.8], 9))

    def torques(robot, *states):
        return np.array(
            [robot.inverse_dynamics(*x) + robot.friction_torque(x[1]) for x in zip(*states)]
        )

    time = np.arange(0.0, 20.0, 0.004)
    q, v, a = sway(robot, time)
    fitted = identify(robot, time, q, torques(truth, q, v, a), v).robot
    other = sway(robot, time[::50], seed=5)
    errors = [np.abs(torques(x, *other) - torques(truth, *other)).max() for x in (fitted, robot)]
    assert errors[0] < errors[1] / 50


def test_a_told_payload_stays_out_of_the_links():
    loaded = UR5E.copy()
    loaded.set_payload(2.0, (0.0, 0.05, 0.1))
    bare = Robot.from_urdf(fit(loaded, recording(loaded)).robot.urdf, UR5E.tip)
    assert error_elsewhere(bare, UR5E).max() < 0.05


def test_a_description_without_inertias_gets_them(log):
    bare = UR5E.with_urdf(re.sub("<inertial>.*?</inertial>", "", UR5E.urdf, flags=re.S))
    robot = fit(bare, log).robot
    assert error_elsewhere(robot, TRUTH).max() < 0.1
    assert_physical(robot)


@pytest.mark.once
def test_efforts_that_are_no_torques_are_named_and_the_advice_cures_them(log):
    weight = np.array([UR5E.gravity_torque(q) for q in log.q])
    for tau, words, cure in [
        (0.0 * log.tau, "all zeros", None),
        (log.tau / 11.0, "amperes", {"effort_scale": 11.0}),
        (log.tau - weight, "gravity-free", {"add_gravity": True}),
    ]:
        with pytest.warns(UserWarning) as caught:
            doubts = fit(UR5E, replace(log, tau=tau)).warnings
        assert words in doubts[0] and doubts[0] == str(caught[0].message)
        if cure:
            cured = fit(UR5E, replace(log, tau=tau), **cure)
            assert error_elsewhere(cured.robot, TRUTH).max() < 0.05


@pytest.mark.once
def test_a_gap_in_the_log_is_not_bridged(log):
    kept = np.abs(log.time - 8.0) > 1.0
    robot = identify(UR5E, log.time[kept], log.q[kept], log.tau[kept], log.v[kept]).robot
    assert error_elsewhere(robot, TRUTH).max() < 0.05


@pytest.mark.once
def test_memory_grows_by_far_less_than_the_regressor(found):
    peaks = []
    for log in (recording(TRUTH, 12.0), recording(TRUTH, 32.0)):
        tracemalloc.start()
        fit(UR5E, log, cutoff=25.0)  # At this cutoff no row is thinned out.
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 0.5 * 20 * 250 * UR5E.dof * parameters(UR5E).nbytes


def test_bad_arrays_are_named(log):
    holed, backwards = log.tau.copy(), log.time.copy()
    holed[7, 2], backwards[9] = np.nan, 0.0
    for change, message in [
        ({"tau": holed}, "row 7: tau of elbow_joint is nan"),
        ({"time": backwards}, "row 9: time runs backwards"),
        ({"q": log.q[:-1]}, "q has 4999 rows"),
        ({"q": np.degrees(log.q)}, "degrees"),
        ({"time": log.time / 100}, "no 1.2 s without a gap"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(UR5E, replace(log, **change))
