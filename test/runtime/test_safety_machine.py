import math

import numpy as np
import pytest

from robot_mechanics.errors import InputError
from robot_mechanics.runtime.goals import Code, GoalRefusedError
from support.faults.arm import described
from support.rig import Rig, points
from support.stops import (
    HOME,
    LIMITS,
    PANDA,
    SWING,
    assert_at_rest_inside_limits,
    late_braking,
    moving,
)


def test_the_start_is_without_a_jump():
    rig = Rig(PANDA, q0=HOME + SWING)
    np.testing.assert_allclose(rig["command"][0], PANDA.gravity_torque(HOME + SWING), atol=1e-9)
    assert np.abs(rig["q"] - (HOME + SWING)).max() < 1e-6


def test_an_arm_that_moves_at_the_start_is_braked():
    rig = Rig(PANDA, v0=SWING)
    rig.run(0.5)
    assert rig.mode == "holding"
    assert_at_rest_inside_limits(rig)


def test_torque_and_its_rate_are_limited_even_when_states_are_lost():
    limit = np.array([5.0, 40.0, 8.0, 25.0, 3.0, 4.0, 1.0])
    rig = Rig(PANDA, torque_limit=limit, torque_rate_limit=200.0)
    rng = np.random.default_rng(0)
    rig.tamper = lambda *message: [message] if rng.random() > 0.1 else []
    rig.move_by(np.eye(7)[0] * 0.25, 0.25)
    rig.run(0.6)
    assert np.abs(rig["command"][:, 0]).max() == 5.0
    assert (np.abs(rig["command"]) <= limit).all()
    assert rig.largest_step() == pytest.approx(0.2)


def test_a_joint_at_its_torque_limit_is_named():
    assert Rig(PANDA).controller.warnings == []
    rig = Rig(PANDA, torque_limit=15.0)  # the elbow bears more
    assert rig.controller.warnings == ["panda_joint4 is at its torque limit"]


def test_stop_holds_and_refuses_goals_until_reset():
    rig, goal = moving()
    rig.controller.stop()
    assert (rig.mode, rig.fault) == ("stopped", "stop_requested")
    assert goal.code == Code.PATH_TOLERANCE_VIOLATED
    with pytest.raises(InputError, match="still braking"):
        rig.controller.reset()
    rig.run(0.5)
    assert_at_rest_inside_limits(rig)
    with pytest.raises(GoalRefusedError, match="until ~/reset"):
        rig.move_by(0.1, 1.0)
    rig.controller.reset()
    goal = rig.move_by(0.1, 0.5)
    rig.run(0.6)
    assert (goal.code, rig.fault) == (Code.SUCCESSFUL, "")
    assert rig.largest_step() < 0.7


@pytest.mark.once
def test_a_tracking_error_stops_and_says_which_joint():
    rig, goal = moving(max_tracking_error=0.02)
    rig.plant.set_payload(3.0)
    rig.run(2.5)
    assert rig.fault == "tracking_error"
    assert "panda_joint" in goal.message
    assert_at_rest_inside_limits(rig)


def test_overspeed_stops():
    rig = Rig(PANDA, overspeed_factor=0.2)
    rig.move_by(SWING, 1.5)
    rig.run(1.0)
    assert rig.fault == "overspeed"
    assert "panda_joint1 moves at 0.43" in rig.controller.reason
    assert np.abs(rig["v"]).max() < 0.5
    assert_at_rest_inside_limits(rig)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_goal_may_end_fast_and_right_on_a_limit(sign):
    start, end = HOME.copy(), HOME.copy()
    start[0], end[0] = sign * (LIMITS.upper[0] - 0.5), sign * LIMITS.upper[0]
    rig = Rig(PANDA, q0=start)
    goal = rig.follow(points(start, end, 0.5))
    rig.run(0.7)
    assert (goal.code, rig.fault) == (Code.SUCCESSFUL, "")


def test_a_state_a_little_outside_a_limit_is_recovered_from():
    rig = Rig(PANDA, q0=np.where(np.arange(7) == 3, LIMITS.upper + 0.05, HOME))
    assert rig.mode == "recovering"
    rig.run(1.0)
    assert rig.mode == "holding"
    assert rig.plant.q[3] == pytest.approx(LIMITS.upper[3] - 0.02, abs=1e-3)
    assert np.abs(rig["v"]).max() < 0.21


def test_a_state_far_outside_is_held_until_the_user_allows_more():
    rig = Rig(PANDA, q0=np.where(np.arange(7) == 3, LIMITS.upper + 0.08, HOME), recovery_range=0.05)
    assert rig.fault == "outside_limits"
    with pytest.raises(InputError, match="panda_joint4 .* recovery_range"):
        rig.controller.reset()
    rig.configure(recovery_range=0.2)
    rig.controller.reset()
    assert rig.mode == "recovering"


@pytest.mark.parametrize(
    ("tamper", "fault", "words"),
    [
        (lambda n, q, v, t: [], "stale_state", "panda_joint1"),
        (lambda n, q, v, t: [(n[:6], q[:6], v[:6], t)], "stale_state", "state of panda_joint7 for"),
        (lambda n, q, v, t: [(n, q * math.nan, v, t)], "invalid_state", "panda_joint1 is nan"),
    ],
)
def test_without_states_the_arm_is_braked_by_the_model(tamper, fault, words):
    rig, goal = moving(state_timeout=0.02)
    healthy, rig.tamper = rig.tamper, tamper
    rig.run(0.5)
    assert rig.fault == fault
    assert words in goal.message
    assert np.abs(rig.plant.v).max() < 0.25  # from 0.9
    with pytest.raises(InputError, match="no valid state"):
        rig.controller.reset()
    rig.tamper = healthy
    rig.run(0.5)
    assert_at_rest_inside_limits(rig)
    assert rig.largest_step() < 1.05
    rig.controller.reset()
    assert rig.fault == ""


def test_a_driver_that_repeats_its_last_state_is_stale():
    rig, _ = moving(state_timeout=0.02)
    stuck = (PANDA.joint_names, rig.plant.q, rig.plant.v, 100.0 + rig.plant.time)
    rig.tamper = lambda *_: [stuck]
    rig.run(0.03)
    assert rig.fault == "stale_state"


@pytest.mark.parametrize(
    ("glitch", "fault"),
    [
        (lambda n, q, v, t: [(n, q + 1.0, v, t)], "invalid_state"),
        (lambda n, q, v, t: [(n, q * 0.0, [], t)], "invalid_state"),
        (lambda n, q, v, t: [(n, q + 1e300, v, t)], "invalid_state"),
        (lambda n, q, v, t: [(n, q, v + 50.0, t)], "invalid_state"),
    ],
)
def test_one_wild_sample_stops_the_arm_where_it_really_is(glitch, fault):
    rig = Rig(PANDA)
    healthy, rig.tamper = rig.tamper, glitch
    rig.run(0.001)
    rig.tamper = healthy
    rig.run(0.5)
    assert rig.fault == fault
    assert np.abs(rig["q"] - HOME).max() < 0.02


@pytest.mark.parametrize(
    "tamper",
    [
        lambda n, q, v, t: [(n[::-1], q[::-1], v[::-1], t)],
        lambda n, q, v, t: [
            (n[3:], q[3:], v[3:], t),
            (["finger"], [0], [], 0),
            (n[:3], q[:3], [], t),
        ],
        lambda n, q, v, t: [(n, q, [], t)],
        lambda n, q, v, t: [(n, q, v, 0.0)],
        lambda n, q, v, t: [(n, q, v, t - 50.0 * (t > 100.9))],
    ],
    ids=["reordered", "interleaved", "no velocities", "zero stamps", "clock jumps back"],
)
def test_untidy_states_are_no_fault(tamper):
    rig, goal = moving(state_timeout=0.02)
    rig.tamper = tamper
    rig.run(1.0)
    assert (goal.code, rig.fault) == (Code.SUCCESSFUL, "")
    assert np.abs(rig["q"] - rig["reference"][:, 0]).max() < 1e-3


def test_gains_change_without_a_step():
    rig = Rig(described("panda", with_rotors=True))
    rig.plant.set_payload(2.0)
    rig.run(0.5)
    sag = np.abs(rig.plant.q - HOME).max()
    rig.forget()
    rig.choose("computed_torque", kp=3600.0, kd=120.0)
    rig.run(0.8)
    assert np.abs(rig.plant.q - HOME).max() < sag / 3
    assert rig.largest_step() < 0.05


@pytest.mark.parametrize(("joint", "deceleration"), [(0, 25.0), (1, 10.0)])
def test_a_fault_during_late_braking_does_not_let_go(joint, deceleration):
    rows = late_braking(joint, deceleration)
    rig = Rig(PANDA, q0=rows[0].positions)
    rig.follow(rows)
    rig.run(rows[-1].time + 0.3)
    assert rig.fault == "joint_limit"  # the rate limit makes the arm lag at the step in torque
    assert_at_rest_inside_limits(rig)


def test_a_goal_that_the_motors_cannot_stop_before_a_limit_is_refused():
    rows = late_braking(1, 60.0)
    with pytest.raises(GoalRefusedError, match="panda_joint2 would need a torque"):
        Rig(PANDA, q0=rows[0].positions).follow(rows)
