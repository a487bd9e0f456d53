import math

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.runtime.controller import Controller
from robot_mechanics.runtime.options import Options
from robot_mechanics.runtime.states import StateAssembler

NAMES = ["a", "b", "c"]


@pytest.fixture
def states():
    return StateAssembler(NAMES)


@pytest.fixture
def controller():
    """Of an arm with the joints a, b and c, of which c turns without limit."""
    link = {"a": 0.3, "mass": 1.0, "com": [-0.1, 0.0, 0.0], "inertia": [0.01, 0.01, 0.01]}
    limits = {"a": {"lower": -9, "upper": 9}, "b": {"lower": -9, "upper": 9}, "c": {}}
    joints = [{"name": name, **link, **limits[name]} for name in NAMES]
    robot = Robot.from_dh(joints, convention="standard", angles="radians")
    return Controller(robot, Options(robot_adds_gravity=False, robot_adds_friction=False))


def feed(states, stamps, arrivals=None):
    taken = []
    for k, stamp in enumerate(stamps):
        states.add(NAMES, [1e-3 * k] * 3, [1.0] * 3, stamp)
        taken.append(states.take(1e-3 * k if arrivals is None else arrivals[k]))
    return taken


def test_joints_are_matched_by_name_across_senders(states):
    states.add(["finger", "c", "a"], [math.nan, 3.0, 1.0], [9.0, 0.3, 0.1], 5.0)
    states.add(["wheel"], [7.0], [], 99.0)
    assert states.take(0.0) is None
    assert states.awaited() == ["b"]
    states.add(["b"], [2.0], [0.2], 4.9999)
    state = states.take(0.0)
    assert (state.q.tolist(), state.v.tolist()) == ([1.0, 2.0, 3.0], [0.1, 0.2, 0.3])
    assert not states.problem
    assert states.take(0.0) is None


@pytest.mark.parametrize("velocities", [[], [math.nan] * 3, [0.5, math.inf, math.nan], [1.0]])
def test_missing_velocities_are_estimated(controller, velocities):
    for k in range(50):
        controller.states.add(NAMES, [0.5 * 2e-3 * k] * 3, velocities, 1.0 + 2e-3 * k)
        controller.update(0.0)
    np.testing.assert_allclose(controller.cycle.v, 0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("positions", "words"),
    [
        ([0.0, math.nan, 0.0], "position of b is nan"),
        ([math.inf, -math.inf, 0.0], "position of a is inf"),
        ([0.0, 0.0, 1e300], "position of c is 1e+300"),
        ([0.0, 0.0], "3 names but 2 positions"),
    ],
)
def test_unusable_positions_are_left_out_and_named(states, positions, words):
    states.add(NAMES, positions, [], 1.0)
    assert states.take(0.0) is None
    assert words in states.problem


def test_a_continuous_joint_is_unwrapped(controller):
    for k, angle in enumerate([3.13, 3.14, 3.15 - math.tau, 3.16 - math.tau]):
        controller.states.add(NAMES, [0.0, 0.0, angle], [], 1.0 + 0.01 * k)
        controller.update(0.0)
    assert controller.cycle.q[2] == pytest.approx(3.16)
    assert controller.cycle.v[2] == pytest.approx(1.0, abs=0.01)


def test_steps_come_from_the_stamps(states):
    taken = feed(states, [1.0, 1.002, 1.004, 1.010])
    assert [state.dt for state in taken[1:]] == pytest.approx([0.002, 0.002, 0.006])


def test_zero_stamps_use_the_mean_arrival_interval(states):
    arrivals = 0.002 * np.arange(400) + np.random.default_rng(0).uniform(0, 0.0015, 400)
    steps = [state.dt for state in feed(states, [0.0] * 400, arrivals)]
    np.testing.assert_allclose(steps[100:], 0.002, rtol=0.02)


def test_a_coarse_clock_is_not_counted_twice(states):
    fine = [1.0 + 1e-3 * k for k in range(20)]
    coarse = [1.02 + 0.005 * (k // 5) for k in range(101)]
    assert sum(state.dt for state in feed(states, fine + coarse)[1:]) == pytest.approx(0.12)


def test_an_overtaken_message_is_dropped(states):
    taken = feed(states, [1.0, 1.002, 1.001, 1.003])
    assert taken[2] is None
    assert taken[3].dt == pytest.approx(0.001)


@pytest.mark.parametrize("jump", [0.05, 1000.0])
def test_time_goes_on_when_the_clock_jumps_back(states, jump):
    taken = feed(states, [2000.0 + 1e-3 * k - jump * (k >= 10) for k in range(20)])
    steps = [state.dt for state in taken[1:] if state]
    assert len(steps) >= 17
    np.testing.assert_allclose(steps, 1e-3, rtol=1e-6)


def test_a_state_sent_again_is_no_news(states):
    feed(states, [1.0, 1.001])
    states.add(NAMES, [1e-3] * 3, [1.0] * 3, 1.001)
    assert states.take(5.0).repeated
    assert states.silence(5.0) == pytest.approx(4.999)


def test_motor_encoders_in_a_message_of_their_own_are_awaited_but_not_for_ever(controller):
    states, cycle = controller.states, controller.cycle
    states.add(NAMES, [1.0] * 3, [], 1.0)
    assert states.take(cycle, 0.0, with_motors=True)[1] is None
    assert list(states.take(cycle, 0.0, with_motors=True)[1]) == [1.0] * 3
    states.add(NAMES, [2.0] * 3, [], 1.001)
    assert states.take(cycle, 0.0, with_motors=True)[1] is None
    states.add([f"{name}_motor" for name in NAMES], [2.1] * 3, [], 1.001)
    assert list(states.take(cycle, 0.0, with_motors=True)[1]) == [2.0] * 3
    assert list(cycle["motor_q"]) == [2.1] * 3
