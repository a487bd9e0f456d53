"""When the guard takes over, and how it stops the arm."""

import math

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.runtime.goals import Code
from robot_mechanics.runtime.guard import Guard
from robot_mechanics.runtime.options import Options
from support.rig import PLAIN, Rig, points
from support.stops import (
    HOME,
    LIMITS,
    PANDA,
    assert_at_rest_inside_limits,
    late_braking,
    moving,
)


def guarded(robot=PANDA, **options):
    rig, goal = moving(robot, state_timeout=0.02, **options)
    rig.guard = Guard(rig.robot, rig.options, timeout=0.02, damping=30.0)
    rig.run(0.05)
    assert rig.guard.mode == "watching"
    return rig, goal


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("adds", [False, True])
def test_the_guard_stops_the_arm_of_a_dead_controller(name, adds):
    rig, _ = guarded(name, robot_adds_gravity=adds, robot_adds_friction=adds)
    rig.frozen, before = True, rig.plant.q
    rig.run(1.0)
    assert rig.guard.mode == "holding"
    assert_at_rest_inside_limits(rig)
    assert np.abs(rig.plant.q - before).max() < 0.08
    assert rig.largest_step() <= rig.guard.cycle["torque_rate"].max() * 1.001e-3


@pytest.mark.parametrize("limit", [{"torque_rate_limit": 300.0}, {"torque_limit": 40.0}])
def test_braking_within_torque_limits_does_not_fling_the_light_joints(limit):
    rig, _ = guarded("ur5e", **limit)
    rig.frozen, speed = True, np.abs(rig.plant.v).max()
    rig.run(0.6)
    assert np.abs(rig["v"]).max() < 1.1 * speed
    assert_at_rest_inside_limits(rig)


@pytest.mark.once
@pytest.mark.parametrize(
    ("name", "joint", "sign"), [("panda", 0, 1), ("panda", 3, -1), ("ur5e", 2, 1)]
)
def test_the_guard_stops_short_of_a_limit_whenever_the_controller_dies(name, joint, sign):
    robot = Robot.bundled(name)
    limit, speed = (
        (robot.limits.upper if sign > 0 else robot.limits.lower)[joint],
        robot.limits.velocity[joint],
    )
    start, end = robot.home, robot.home
    start[joint], end[joint] = limit - sign * 1.2, limit - sign * 0.005
    duration = 1.875 * 1.195 / speed  # the quintic peaks at the velocity limit
    for share in (0.5, 0.75, 0.9):
        rig = Rig(robot, q0=start)
        rig.guard = Guard(robot, rig.options, timeout=0.02, damping=30.0)
        rig.follow(points(start, end, duration))
        rig.run(share * duration)
        rig.frozen = True
        rig.run(0.4)
        assert_at_rest_inside_limits(rig)


@pytest.mark.parametrize(("joint", "deceleration"), [(0, 25.0), (1, 10.0), (6, 40.0)])
def test_the_guard_waits_less_for_a_joint_at_full_speed_near_a_limit(joint, deceleration):
    rows = late_braking(joint, deceleration)
    rig = Rig(PANDA, q0=rows[0].positions)
    rig.guard = Guard(PANDA, rig.options, timeout=0.1, damping=30.0)
    rig.follow(rows)
    rig.run(rows[2].time - 0.005)
    assert rig.plant.v[joint] > 0.98 * LIMITS.velocity[joint]
    rig.frozen = True
    rig.run(0.6)
    assert_at_rest_inside_limits(rig)


def test_a_controller_that_wakes_while_the_guard_brakes_goes_on_from_its_torque():
    rig, _ = moving()
    rig.guard = Guard(PANDA, rig.options, timeout=0.02, damping=30.0)
    rig.run(0.01)
    rig.frozen = True
    rig.run(0.05)
    assert rig.guard.mode == "damping"
    rig.frozen, rig.guard = False, None
    rig.run(0.5)
    assert rig.fault == "guard_took_over"
    assert rig.largest_step() < 1.001
    assert_at_rest_inside_limits(rig)


@pytest.mark.once
def test_the_guard_holds_a_load_that_it_does_not_know():
    rig, _ = guarded()
    rig.plant.set_payload(1.0)
    rig.frozen = True
    rig.run(2.0)
    assert_at_rest_inside_limits(rig)


def test_a_guard_that_joins_in_mid_move_finds_no_delay():
    rig, _ = guarded()
    rig.run(0.2)
    assert rig.guard.cycle.w["delay"] < 0.005


def test_a_controller_that_wakes_up_stays_where_the_guard_stopped():
    rig, goal = guarded()
    rig.frozen = True
    rig.run(0.8)
    rig.forget()
    rig.frozen = False
    rig.run(0.5)
    assert (rig.guard.mode, rig.fault) == ("watching", "guard_took_over")
    assert goal.code == Code.PATH_TOLERANCE_VIOLATED
    assert np.ptp(rig["q"], axis=0).max() < 2e-3
    assert rig.largest_step() < 0.5


def test_the_guard_does_not_blame_the_controller_for_a_silent_arm():
    rig, _ = guarded()
    healthy, rig.tamper, rig.frozen = rig.tamper, lambda *_: [], True
    rig.run(0.1)
    rig.tamper = healthy
    rig.run(0.01)
    assert rig.guard.mode == "watching"


@pytest.mark.parametrize(("expects_braking", "unanswered"), [(True, 0.0), (False, 0.004)])
def test_the_guard_brakes_when_the_states_cease_with_the_commands(expects_braking, unanswered):
    rig, _ = guarded()
    rig.guard.expects_braking, rig.frozen, before = expects_braking, True, rig.plant.q
    rig.run(unanswered)
    rig.tamper = lambda *_: []
    rig.run(0.4)
    assert np.abs(rig.plant.v).max() < 0.25  # from 0.9
    assert np.abs(rig.plant.q - before).max() < 0.1


@pytest.mark.parametrize("period", [0.001, 0.01, 0.1])
def test_a_guard_that_expects_braking_waits_for_the_states_of_a_slow_driver(period):
    guard = Guard(PANDA, Options(**PLAIN), timeout=0.02, damping=30.0)
    guard.expects_braking, weight = True, PANDA.gravity_torque(HOME)
    guard.heard(weight)
    for step in range(1000):
        now, due = 1.0 + 1e-3 * step, step % round(1e3 * period) == 0
        if due:
            guard.states.add(PANDA.joint_names, HOME, np.zeros(7), now)
        assert guard.update(now) is None
        if due:
            guard.heard(weight)


@pytest.mark.parametrize("answered", [False, True])
def test_the_guard_judges_states_that_come_slower_than_its_timeout(answered):
    guard = Guard(PANDA, Options(**PLAIN), timeout=0.02, damping=30.0)
    weight = PANDA.gravity_torque(HOME)
    guard.heard(weight)
    commands = []
    for now in 1.0 + np.arange(4) / 30.0:
        guard.states.add(PANDA.joint_names, HOME, np.zeros(7), now)
        commands.append(guard.update(now))
        if answered:
            guard.heard(weight)
    assert [each is not None for each in commands] == [False, False, not answered, not answered]


@pytest.mark.parametrize("command", [[math.nan] * 7, [0.0] * 6])
def test_commands_that_a_driver_drops_do_not_quiet_the_guard(command):
    rig, _ = guarded()
    rig.frozen = True
    rig.run(0.03, lambda: rig.guard.heard(command))
    assert rig.guard.mode == "damping"
