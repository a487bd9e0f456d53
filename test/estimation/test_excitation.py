"""Exciting trajectories, judged at a fine step and by MuJoCo's torques."""

import numpy as np
import pytest

from robot_mechanics import InputError, Robot
from robot_mechanics.collision import CollisionScene
from robot_mechanics.estimation import excite, identify
from robot_mechanics.estimation.recording.trajectory_file import read_trajectory, trajectory_csv
from support.logs import mujoco_torques

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")


@pytest.fixture(scope="module", params=[PANDA, UR5E], ids=["panda", "ur5e"])
def designed(request):
    return request.param, excite(request.param, duration=16.0)


def test_it_keeps_every_limit_and_goes_from_rest_to_rest(designed):
    robot, found = designed
    q, v, a = found.trajectory.sample(np.linspace(0.0, 16.0, 4001)).swapaxes(0, 1)
    limits = robot.limits
    assert (limits.lower < q).all() and (q < limits.upper).all()
    assert (np.abs(v) <= 0.5 * limits.velocity).all()
    assert (np.abs(mujoco_torques(robot, q, v, a)) < 0.85 * limits.effort).all()
    assert q[[0, -1]] == pytest.approx(np.array([robot.home] * 2))
    assert np.abs([v[[0, -1]], a[[0, -1]]]).max() < 1e-9
    scene = CollisionScene(robot)
    assert not any(scene.colliding_pair(x) for x in q[::4])
    assert min(robot.fk(x)[2, 3] for x in q) > 0.0


@pytest.mark.once
@pytest.mark.filterwarnings("error::UserWarning")
def test_it_is_better_conditioned_than_chance_and_identifies_the_arm(designed):
    robot, found = designed
    assert found.condition < found.random_condition / 2
    time = np.arange(0.0, 16.0, 0.004)
    q, v, a = found.trajectory.sample(time).swapaxes(0, 1)
    tau = mujoco_torques(robot, q, v, a) + np.random.default_rng(0).normal(0, 0.2, q.shape)
    assert identify(robot, time, q, tau, v).torque_deviation.max() < 0.1


def test_its_file_gives_the_same_motion(designed, tmp_path):
    robot, found = designed
    (tmp_path / "e.csv").write_text(trajectory_csv(robot.joint_names, found.trajectory))
    names, again = read_trajectory(tmp_path / "e.csv", ["finger", *robot.joint_names])
    time = np.linspace(0.0, 16.0, 777)
    assert tuple(names) == tuple(robot.joint_names)
    assert again.sample(time) == pytest.approx(found.trajectory.sample(time), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"duration": 1e6}, "8 to 300 s"),
        ({"speed_scale": 2}, "at most 1"),
        ({"start": np.zeros(7)}, "panda_joint4 is 0, outside its limits"),
        ({"floor": 0.6}, "lower --floor"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        excite(PANDA, **options)
