"""Joint targets, chunks and poses, judged by an arm that is not the controller's model."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.control import Servo
from robot_mechanics.errors import InputError
from robot_mechanics.motion import point_to_point
from support import streams
from support.streams import ARMS, Station

FIRST = np.eye(7)[0]


def wave(t):
    return 0.15 * (1 - np.cos(np.pi * t))


@pytest.mark.once
@pytest.mark.parametrize(("name", "output"), ARMS)
def test_joint_targets_lag_by_at_most_a_period_and_50_ms(name, output):
    assert streams.joint_lag(name, output, 30) <= 1 / 30 + 0.05


@pytest.mark.once
@pytest.mark.parametrize(("name", "output"), [ARMS[0], ARMS[-1]])
def test_poses_lag_by_at_most_100_ms(name, output):
    assert streams.pose_lag(name, output) <= 0.1


FOUND = [152, 752, 1648, 2733, 3425, 4718, 5074, 5857, 6033, 6588, 8004, 9921]


@pytest.mark.parametrize("seed", [*range(24), *FOUND])
def test_random_streams_keep_the_limits_and_their_range(seed):
    assert streams.random_stream(seed)[0] == []


@pytest.mark.parametrize("points", [1, 15])
@pytest.mark.parametrize("velocities", [False, True])
def test_trajectories_that_replace_each_other_do_not_run_away(points, velocities):
    station = Station(allow_nonzero_velocity_at_trajectory_end=velocities)
    home, ahead = station.robot.home, np.arange(1, points + 1)[:, None] / 30

    def send(t):
        v = FIRST * 0.15 * np.pi * np.sin(np.pi * (t + ahead)) if velocities else None
        station.send_chunk(home + FIRST * wave(t + ahead), 1 / 30, v)

    station.stream(3.5, send)
    assert np.abs(station.q[1:, 0] - wave(np.arange(3500) / 1e3)).max() < 0.04
    assert station.rest() and not station.warnings and not station.broken_limits()
    assert station.rows[:, 0, 0].min() >= -0.01 and station.rows[:, 0, 0].max() <= 0.31


def test_a_trajectory_that_ends_in_motion_names_the_parameter_that_allows_it():
    station = Station()
    with pytest.raises(InputError, match="allow_nonzero_velocity_at_trajectory_end"):
        station.send_chunk([station.robot.home], 0.1, [0.1 * FIRST])


def test_one_wild_target_is_left_out_and_reported():
    station = Station()
    home = station.robot.home
    station.stream(1.0, lambda t: station.arm.target_joints(home + 2.0 * FIRST * (0.49 < t < 0.51)))
    assert np.abs(station.rows[:, 0] - home).max() < 1e-4
    assert any("left out" in each for each in station.warnings)


def test_a_far_target_that_is_repeated_is_reached_without_overshoot():
    station = Station()
    home = station.robot.home
    station.stream(2.0, lambda t: station.arm.target_joints(home + FIRST * (t > 0.3)))
    assert station.rows[:, 0, 0].max() == pytest.approx(1.0, abs=1e-6)
    assert station.q[-1, 0] == pytest.approx(1.0, abs=5e-3) and not station.broken_limits()


def test_two_senders_each_move_their_own_joints_and_one_may_cease():
    station = Station()
    names = station.robot.joint_names

    def send(t):
        station.arm.target_joints(v=[0.2], names=names[:1])
        if t < 0.5:
            station.arm.target_joints(v=[-0.2], names=names[2:3])

    station.stream(1.5, send)
    np.testing.assert_allclose(station.rows[-1, 1], 0.2 * FIRST, atol=1e-9)
    assert -0.15 < station.q[-1, 2] < -0.1
    assert station.rest() and station.arm.mode == "holding"


def test_a_velocity_towards_a_limit_ends_short_of_it_without_a_fault():
    station = Station()
    station.stream(3.0, lambda t: station.arm.target_joints(v=50.0 * FIRST))
    assert not station.broken_limits()
    assert station.q[-1, 0] == pytest.approx(station.robot.limits.upper[0] - 0.02, abs=5e-3)


def test_speeds_fall_towards_the_position_limits_as_an_fr3_demands():
    panda = Robot.bundled("panda")
    tag = '<position_based_velocity_limits deceleration_limit="2.585" velocity_offset="0.2"/>'
    station = Station(Robot.from_urdf(panda.urdf.replace("<limit ", f"{tag}<limit ")), "position")
    station.stream(4.0, lambda t: station.arm.target_joints(v=np.full(7, 50.0)))
    room = panda.limits.upper - station.q
    assert (station.v <= np.sqrt(5.17 * room) - 0.2).all() and room[-1].max() < 0.04


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "positions, velocities or both"),
        ({"q": [0.0]}, "positions"),
        ({"q": [np.nan] * 7}, "positions"),
        ({"v": [0.0], "names": ["elbow"]}, "unknown joints: elbow"),
        ({"v": [0.0, 0.0], "names": ["panda_joint1"] * 2}, "named twice"),
    ],
)
def test_a_bad_target_is_refused_by_name(arguments, message):
    station = Station(output="position")
    with pytest.raises(InputError, match=message):
        station.arm.target_joints(**arguments)
    assert station.arm.mode == "holding"


@pytest.mark.parametrize("output", ["effort", "position", "velocity"])
def test_a_stop_ends_a_stream_that_goes_on_coming(output):
    station = Station(output=output)
    send = lambda t: station.arm.target_joints(v=FIRST)  # noqa: E731
    station.stream(0.5, send)
    station.arm.stop()
    station.forget()
    station.stream(1.0, send)
    assert station.q[-1, 0] - station.q[0, 0] < 0.12 and np.abs(station.v[-1]).max() < 0.02
    station.arm.reset()
    station.forget()
    station.run(0.5)
    assert np.ptp(station.q, axis=0).max() < 2e-3


def test_a_goal_takes_over_from_a_stream_without_a_step():
    station = Station(output="position")
    station.stream(0.5, lambda t: station.arm.target_joints(v=FIRST))
    start = station.arm.reference
    station.arm.follow(point_to_point(station.robot, start, start - 0.3, speed_scale=0.3))
    assert station.rest(6.0) and station.arm.outcome == "goal reached"
    assert np.abs(np.diff(station.commands, 2, axis=0)).max() < 20.0 * 1e-6


@pytest.mark.once
def test_no_goal_inherits_the_transition_into_an_earlier_one():
    station = Station(output="position")
    for shift, delay in ((0.3, 0.0), (-0.2, -0.2), (0.1, 0.0), (0.2, 0.3)):
        start, controller = station.arm.reference + 0.02, station.arm._controller
        way = point_to_point(station.robot, start, start + shift, speed_scale=0.2)
        controller.follow(controller.follower.prepare_trajectory(way), delay)
        assert station.rest(6.0) and not station.arm.fault
    assert np.abs(np.diff(station.commands, 2, axis=0)).max() < 20.0 * 1e-6


@pytest.mark.parametrize("gain", [1.0, 20.0, 1e3, 1e9])
@pytest.mark.parametrize("smoothing", [1e-3, 0.02, 0.3])
def test_no_pose_gain_oscillates(gain, smoothing):
    robot = Robot.bundled("panda")
    servo = Servo(robot, pose_gain=gain, linear_speed=1.0, smoothing=smoothing)
    target, errors = robot.fk(robot.home), []
    target[0, 3] += 0.05
    for _ in range(1500):
        servo.set_pose(target)
        errors.append(target[0, 3] - robot.fk(servo.step(4e-3).q)[0, 3])
    assert min(errors) > -1e-3 and abs(errors[-1]) < 2e-4


def test_a_twist_that_four_joints_cannot_follow_is_reported():
    panda = Robot.bundled("panda")
    locked = {panda.joint_names[j]: panda.home[j] for j in (2, 4, 6)}
    robot = Robot.bundled("panda", locked=locked)
    station = Station(robot, "position", panda.home[[0, 1, 3, 5]])
    station.stream(1.0, lambda t: station.arm.target_twist([0, -0.1, 0, 0, 0, 0]))
    assert any("deflected" in each for each in station.warnings)


def test_a_twist_that_is_too_fast_is_scaled_and_not_bent():
    station = Station(output="position", stream_speed=0.2)
    direction = np.array([0.6, -0.64, 0.48])
    station.stream(1.5, lambda t: station.arm.target_twist([*direction, 0, 0, 0]))
    way = np.array([station.robot.fk(q)[:3, 3] for q in station.q[::20]])
    way -= way[0]
    assert way[-1] @ direction > 0.05
    assert np.linalg.norm(way - np.outer(way @ direction, direction), axis=1).max() < 2e-3


def test_a_tiny_deceleration_does_not_make_a_stop_coast():
    station = Station(braking_deceleration=0.001)
    assert "braking_deceleration is raised" in station.arm.warnings[0]
    home = station.robot.home
    station.arm.follow(point_to_point(station.robot, home, home + 2.0 * FIRST, speed_scale=0.2))
    station.run(1.0)
    station.arm.stop()
    station.forget()
    station.run(1.0)
    assert np.abs(station.v[-1]).max() < 0.02 and np.ptp(station.q[:, 0]) < 0.2
