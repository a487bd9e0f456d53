"""Calibration on the real TIAGo data, and on bent arms whose markers Pinocchio places."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robot_mechanics import InputError, Robot
from robot_mechanics.estimation import calibrate, read_measurements
from support.crooked import bent, link_poses, pose, postures, rms_distance
from support.logs import text
from support.robots import random_robot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
NOISE = 1e-4


class Lab:
    """An arm that is off by millimetres and degrees, seen from anywhere."""

    def __init__(self, robot, seed, errors=(2e-3, 5e-3, 0.02)):
        self.robot, self.rng = robot, np.random.default_rng(seed)
        self.urdf = bent(robot, self.rng, *errors)
        self.device, self.marker = pose(self.rng, 3.0), pose(self.rng, 0.1)

    def exact(self, Q, urdf=None):
        return self.device @ link_poses(urdf or self.urdf, self.robot, Q) @ self.marker

    def measure(self, Q):
        poses = self.exact(Q)
        shift, turn = self.rng.normal(0, NOISE, (2, len(Q), 3))
        poses[:, :3, 3] += shift
        poses[:, :3, :3] = Rotation.from_rotvec(5 * turn).as_matrix() @ poses[:, :3, :3]
        return poses

    def error(self, fit):
        """Of the written URDF and the two frames, in postures that were never measured."""
        Q = postures(self.robot, np.random.default_rng(99), 100)
        poses = fit.base_in_device @ link_poses(fit.robot.urdf, self.robot, Q) @ fit.marker_in_link
        assert fit.predict_pose(Q) == pytest.approx(poses, abs=1e-7)
        return rms_distance(poses[:, :3, 3], self.exact(Q)[:, :3, 3])


@pytest.mark.once
def test_the_real_tiago_over_five_folds(data_dir):
    robot = Robot.from_urdf(data_dir / "tiago/tiago.urdf", "arm_7_link")
    data = read_measurements(robot, data_dir / "tiago/marker.csv")
    folds, predicted = np.arange(34) % 5, np.empty((34, 3))
    for held in folds == np.arange(5)[:, None]:
        predicted[held] = calibrate(robot, data.Q[~held], data.measured[~held]).predict(
            data.Q[held]
        )
    error, fit = rms_distance(predicted, data.measured), calibrate(robot, data.Q, data.measured)
    print(f"all rows: {error:.5f} m; reported: {fit.error_before:.5f} to {fit.error_after:.5f} m")
    assert error <= 3.6e-3
    assert np.sqrt(np.mean(fit._distances_before**2)) == pytest.approx(4.67e-3, rel=0.03)
    assert np.sqrt(np.mean(fit.distances**2)) == pytest.approx(error)


@pytest.mark.parametrize("full_poses", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_defaults_take_a_bent_arm_down_to_the_noise(seed, full_poses):
    kinds = ("revolute", "prismatic", "continuous", "fixed")
    robot = [PANDA, UR5E, random_robot(0, 7, kinds=kinds, branching=0, tip="link7")][seed]
    lab = Lab(robot, seed)
    Q = postures(robot, lab.rng, 50)
    measured = lab.measure(Q)
    fit = calibrate(robot, Q, measured if full_poses else measured[:, :3, 3])
    print(f"{fit.error_before:.5f} to {fit.error_after:.5f} m; true error {lab.error(fit):.5f} m")
    assert lab.error(fit) < 1.5 * NOISE and fit.error_before > 50 * NOISE
    assert fit.error_after == pytest.approx(2 * NOISE, rel=0.3)
    assert not fit.outliers and not fit.warnings
    if full_poses:
        assert fit.rotation_error_after < fit.rotation_error_before / 5


def test_an_accurate_arm_is_not_bent_to_fit_the_noise():
    lab = Lab(UR5E, 0, (0.0, 0.0, 0.0))
    Q = postures(UR5E, lab.rng, 15)
    fit = calibrate(UR5E, Q, lab.exact(Q)[:, :3, 3] + lab.rng.normal(0, 2e-3, (15, 3)))
    assert lab.error(fit) < 2e-3
    assert fit.error_after < 1.1 * fit.error_before


def test_four_parameters_a_joint_are_identifiable_less_those_of_the_base():
    lab = Lab(UR5E, 1, (0.0, 0.0, 0.02))
    Q = postures(UR5E, lab.rng, 40)
    fit = calibrate(UR5E, Q, lab.measure(Q))
    shown = [each.name for each in fit.corrections if each.identifiable]
    assert len(shown) == 4 * 6 + 6 - 12
    assert "elbow_joint.offset" in shown and "shoulder_pan_joint.offset" not in shown


@pytest.mark.parametrize("full_poses", [False, True])
def test_outliers_are_listed_and_do_no_harm(full_poses):
    lab = Lab(PANDA, 4)
    Q = postures(PANDA, lab.rng, 60)
    measured = lab.measure(Q)
    measured[[3, 17, 18, 41], :3, 3] += [[0.004, 0, 0], [0, 0.05, 0], [0, 0, -0.5], [3, 3, 3]]
    fit = calibrate(PANDA, Q, measured if full_poses else measured[:, :3, 3])
    assert fit.outliers == (3, 17, 18, 41) and lab.error(fit) < 1.5 * NOISE


@pytest.mark.once
def test_suggested_postures_teach_more_than_random_ones():
    lab = Lab(UR5E, 2)
    Q = UR5E.home + lab.rng.uniform(-0.4, 0.4, (16, 6))
    first = lab.measure(Q)[:, :3, 3]
    suggested = calibrate(UR5E, Q, first).next_postures(6)
    assert (UR5E.limits.lower <= suggested).all() and (suggested <= UR5E.limits.upper).all()

    def error(more):
        measured = np.vstack([first, lab.measure(more)[:, :3, 3]])
        return lab.error(calibrate(UR5E, np.vstack([Q, more]), measured))

    assert error(suggested) < np.median([error(postures(UR5E, lab.rng, 6)) for _ in range(3)])


def test_a_still_joint_and_rows_that_do_not_belong_together_are_named():
    lab = Lab(UR5E, 3)
    Q = postures(UR5E, lab.rng, 20)
    with pytest.warns(UserWarning, match="do not fit this robot"):
        calibrate(UR5E, Q, lab.measure(Q)[::-1, :3, 3])
    Q[:, 2] = 1.0
    with pytest.warns(UserWarning, match="with every joint moving"):
        calibrate(UR5E, Q, lab.measure(Q)[:, :3, 3])


def test_files_of_positions_and_of_poses(tmp_path):
    lab = Lab(UR5E, 0)
    Q = postures(UR5E, lab.rng, 10)
    poses = lab.exact(Q)
    xyz, turns = poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3])

    def read(titles, *columns, **options):
        rows = ([repr(x) for x in row] for row in np.hstack([Q, *columns]).tolist())
        (tmp_path / "m.csv").write_text(text([[*UR5E.joint_names, *titles.split(",")], *rows]))
        return read_measurements(UR5E, tmp_path / "m.csv", **options).measured

    assert read("X,Y,Z", xyz) == pytest.approx(xyz)
    assert read("x,y,z", 1e3 * xyz, length_unit="mm") == pytest.approx(xyz)
    assert read("x,y,z,qx,qy,qz,qw", xyz, turns.as_quat()) == pytest.approx(poses)
    assert read("x,y,z,roll,pitch,yaw", xyz, turns.as_euler("xyz")) == pytest.approx(poses)
    for message, *columns in [
        ("--length-unit mm", "x,y,z", 1e3 * xyz),
        ("--angle-unit deg", "x,y,z,roll,pitch,yaw", xyz, turns.as_euler("xyz", degrees=True)),
        ("row 2: the quaternion's length is 0", "x,y,z,qx,qy,qz,qw", xyz, np.zeros((10, 4))),
        ("no column for the marker's 'z'", "x,y,w", xyz),
        ("row 2: 'x' is empty, NaN", "x,y,z", np.nan * xyz),
    ]:
        with pytest.raises(InputError, match=message):
            read(*columns)
