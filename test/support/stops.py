"""Motions to be stopped, for the tests of the supervisor and of the guard."""

import numpy as np

from robot_mechanics import Robot
from robot_mechanics.runtime.goals import Point
from support.rig import Rig

PANDA = Robot.bundled("panda")
HOME, LIMITS = PANDA.home, PANDA.limits
SWING = np.array([0.8, 0.4, -0.5, 0.4, 0.6, -0.4, 0.7])


def moving(robot=PANDA, **options):
    """A rig half-way through a goal, and that goal."""
    rig = Rig(robot, **options)
    goal = rig.move_by(SWING[: rig.robot.dof], 1.5)
    rig.run(0.6)
    rig.forget()
    return rig, goal


def assert_at_rest_inside_limits(rig):
    assert np.abs(rig.plant.v).max() < 0.02
    # The plant has end stops, so an arm that reaches one is not inside.
    assert (rig["q"] > rig.robot.limits.lower + 1e-3).all()
    assert (rig["q"] < rig.robot.limits.upper - 1e-3).all()


def late_braking(joint, deceleration):
    """Points that run one joint at its velocity limit, and stop 0.02 rad from its upper limit."""
    speed, axis = LIMITS.velocity[joint], np.eye(7)[joint]
    ramp, end = speed / deceleration, np.where(axis, LIMITS.upper - 0.02, HOME)
    times, left = [0.0, 0.5, 0.8, 0.8 + ramp], [ramp / 2 + 0.55, ramp / 2 + 0.3, ramp / 2, 0]
    rates = [0.0, speed, speed, 0.0]
    return [Point(t, end - axis * speed * x, axis * v) for t, x, v in zip(times, left, rates)]
