"""The servo's reference, judged by the robot's own forward kinematics and limits."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.control import Servo
from robot_mechanics.errors import InputError
from support.robots import planar_arm, random_configuration

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
BOTH = pytest.mark.parametrize("robot", [PANDA, UR5E], ids=["panda", "ur5e"])


def stream(servo, seconds, *, twist=None, pose=None, dt=2e-3):
    """The rows q, v and a of each step."""
    rows = []
    for _ in range(round(seconds / dt)):
        if twist is not None:
            servo.set_twist(twist)
        if pose is not None:
            servo.set_pose(pose)
        reference = servo.step(dt)
        rows.append([reference.q, reference.v, reference.a])
    return np.swapaxes(rows, 0, 1)


@BOTH
def test_a_twist_is_followed_and_the_arm_stops_when_the_stream_does(robot):
    servo, twist = Servo(robot), np.array([0.05, -0.04, 0.03, 0.1, 0.2, -0.1])
    q, v, a = stream(servo, 1.0, twist=twist)
    assert robot.jacobian(q[-1]) @ v[-1] == pytest.approx(twist, abs=2e-4)
    assert np.diff(v, axis=0) / 2e-3 == pytest.approx(a[1:]) and servo.status == "moving"
    stream(servo, 0.3)
    assert servo.status == "stopping"
    q, v, _ = stream(servo, 0.4)
    assert not servo.active and not v[-1].any()
    moved = (robot.fk(q[-1]) - robot.fk(robot.home))[:3, 3]
    assert moved == pytest.approx(1.2 * twist[:3], abs=5e-4)


@BOTH
def test_a_pose_is_reached_in_a_line_and_within_the_speed(robot):
    start, target = robot.fk(robot.home)[:3, 3], robot.fk(robot.home + 0.3)
    q, _, _ = stream(Servo(robot, linear_speed=0.1), 5.0, pose=target)
    assert robot.fk(q[-1]) == pytest.approx(target, abs=1e-4)
    path, line = np.array([robot.fk(x)[:3, 3] for x in q]) - start, target[:3, 3] - start
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() / 2e-3 == pytest.approx(0.1, 0.01)
    assert np.linalg.norm(np.cross(path, line), axis=1).max() < 1e-3 * np.linalg.norm(line)


def test_it_stops_short_of_a_singularity_and_can_leave():
    servo, outward = Servo(UR5E), np.r_[UR5E.fk(UR5E.home)[:2, 3], 0, 0, 0, 0] * 0.4
    q, v, _ = stream(servo, 6.0, twist=outward)
    assert servo.status == "near_singularity" and np.abs(v[-1]).max() < 1e-3
    assert 0.05 < q[:, 2].min() < 0.4  # The elbow is nearly straight.
    assert UR5E.fk(q[-1])[2, 3] == pytest.approx(UR5E.fk(UR5E.home)[2, 3], abs=1e-3)
    q, _, _ = stream(servo, 1.0, twist=-outward)
    assert servo.status == "moving" and q[-1, 2] > 0.8


def test_it_stops_short_of_a_limit_and_can_leave():
    servo, spin = Servo(UR5E), np.array([0, 0, 0, 0, 0, 1.0])
    servo.reset(np.r_[UR5E.home[:5], -5.5])
    q, v, _ = stream(servo, 4.0, twist=spin)
    assert servo.status == "near_limit" and np.abs(v[-1]).max() < 1e-3
    assert q[:, 5].min() == pytest.approx(UR5E.limits.lower[5] + 0.05, abs=1e-3)
    assert stream(servo, 0.5, twist=-spin)[1][-1, 5] == pytest.approx(1.0, abs=1e-3)


@BOTH
def test_wild_commands_keep_every_limit(robot):
    servo, rng, limits = Servo(robot), np.random.default_rng(0), robot.limits
    for _ in range(12):
        servo.reset(random_configuration(robot, rng))
        twists = rng.normal(size=(4, 6)) * [[1], [1e300], [10], [1]]
        q, v, a = np.hstack([stream(servo, 0.7, twist=twist, dt=5e-3) for twist in twists])
        assert (limits.lower <= q).all() and (q <= limits.upper).all()
        assert (np.abs(v) <= 0.5 * limits.velocity + 1e-9).all() and np.abs(a).max() <= 5 + 1e-9


def test_a_planar_arm_is_not_taken_for_singular():
    arm = planar_arm(0.4, 0.3, 0.3, 0.2)
    servo, twist = Servo(arm), np.array([-0.05, 0.05, 0, 0, 0, 0.1])
    servo.reset([0.3, 0.8, 0.8, 0.5])
    q, v, _ = stream(servo, 0.8, twist=twist)
    assert arm.jacobian(q[-1]) @ v[-1] == pytest.approx(twist, abs=2e-4)


def test_it_takes_over_a_moving_reference_and_refuses_bad_commands():
    servo = Servo(PANDA)
    servo.reset(PANDA.home, np.full(7, 0.3))
    with pytest.raises(InputError, match="twist"):
        servo.set_twist([np.nan] * 6)
    with pytest.raises(InputError, match="pose"):
        servo.set_pose(np.zeros((4, 4)))
    _, v, _ = stream(servo, 0.6)
    assert v[0] == pytest.approx(0.3, abs=0.011) and not servo.active
