"""Faults over real ROS, on the built-in plant with noise, delay and lost messages."""

import math
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from action_msgs.msg import GoalStatus, GoalStatusArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_action_status_default
from robot_mechanics_interfaces.msg import ControllerState
from std_msgs.msg import Bool

from robot_mechanics import Robot
from robot_mechanics.ros import qos
from robot_mechanics.simulation import BuiltinPlant
from support.driver import ACTION, IMPERFECT, PLAIN, Driver, Operator, as_sent
from support.ros import Graph

pytestmark = pytest.mark.ros

PANDA = Robot.bundled("panda")
HOME, LIMITS = PANDA.home, PANDA.limits
SWING = np.array([0.8, 0.4, -0.5, 0.4, 0.6, -0.4, 0.7])
# The guard's timeout and the driver's patience, both 40 times those of real time, so that the
# guard acts after 25 ms of the arm's time, and yet not because the machine is busy.
GUARD_TIMEOUT, SLOW_STEP = 1.0, 0.04


@contextmanager
def started(q0=HOME, *, guard=False, state_timeout=0.0):
    with Graph() as graph:
        graph.start("controller", wait=False, robot="panda", state_timeout=state_timeout, **PLAIN)
        if guard:
            graph.start("guard", wait=False, robot="panda", timeout=GUARD_TIMEOUT, **PLAIN)
        graph.wait_until_ready()
        with Driver(graph, BuiltinPlant(PANDA, q0), **IMPERFECT) as driver:
            yield Operator(graph), driver


@pytest.fixture(scope="module")
def running():
    with started() as parts:
        yield parts


@pytest.fixture
def parts(running):
    arm, driver = running
    driver.tamper, driver.patience = as_sent, 0.5
    with driver.lock:
        for link in (PANDA.tip, "panda_link1"):
            driver.plant.set_wrench(np.zeros(6), link)
    arm.set(law="computed_torque", state_timeout=0.0, overspeed_factor=1.25, max_tracking_error=0.3)
    arm.reset()
    distance = np.abs(driver.plant.q - HOME).max()
    assert arm.move(HOME, 0.3 + distance).error_code == 0
    driver.forget()
    return running


def at_step(driver, condition, action):
    """Do something from the driver's thread, at the first state whose q meets the condition."""

    def tamper(names, q, v, stamp):
        if condition(q):
            driver.tamper = as_sent
            action()
        return as_sent(names, q, v, stamp)

    driver.tamper = tamper


def in_mid_move(q):
    return q[0] > HOME[0] + 0.25


def let_pass(arm, driver, duration):
    end = driver.plant.time + duration
    arm.graph.wait_for(lambda: driver.plant.time > end, "the arm's time to pass")


def assert_rests_inside_limits(arm, driver):
    let_pass(arm, driver, 0.7)
    for _ in range(10):
        if np.abs(driver.history()[1][-50:]).max() >= 0.05:
            let_pass(arm, driver, 0.3)
    q, v, command = driver.history()
    assert np.abs(v[-50:]).max() < 0.05
    # The plant has end stops, so an arm that reaches one is not inside.
    assert ((q > LIMITS.lower + 1e-3) & (q < LIMITS.upper - 1e-3)).all()
    assert (np.abs(command) <= LIMITS.effort).all()
    assert not driver.bad_commands


@pytest.mark.once
def test_a_start_outside_a_limit_has_no_jump_and_recovers():
    q0 = np.where(np.arange(7) == 3, LIMITS.upper + 0.04, HOME)
    with started(q0) as (arm, driver):
        arm.until(lambda state: state.mode == "holding")
        q, v, command = driver.history()
    np.testing.assert_allclose(command[0], PANDA.gravity_torque(q0), atol=0.6)
    assert q[-1, 3] < LIMITS.upper[3] - 0.01
    assert np.abs(v).max() < 0.25


@pytest.mark.once
@pytest.mark.parametrize(
    "tamper",
    [
        lambda n, q, v, t: (
            [(["finger"], [0.0], [], t), (n[:3:-1], q[:3:-1], v[:3:-1], t)]
            + [(n[:4], q[:4], v[:4], t)]
        ),
        lambda n, q, v, t: [(n, q, [], t)],
        lambda n, q, v, t: [(n, q, v, t - 500.0 * in_mid_move(q))],
    ],
    ids=["partial, reordered, interleaved", "no velocities", "clock jumps back"],
)
def test_untidy_states_are_no_fault(parts, tamper):
    arm, driver = parts
    driver.tamper = tamper
    assert arm.move(HOME + SWING / 2, 1.0).error_code == 0
    np.testing.assert_allclose(driver.plant.q, HOME + SWING / 2, atol=5e-3)


@pytest.mark.once
def test_with_zero_stamps_a_goal_is_timed_by_the_wall_clock(parts):
    arm, driver = parts
    driver.tamper = lambda n, q, v, t: [(n, q, v, 0.0)]
    let_pass(arm, driver, 0.3)
    # A gentle move, since this arm's time does not keep pace with the wall clock.
    start, step = time.monotonic(), SWING / 8
    assert arm.move(HOME + step, 2.0).error_code == 0
    assert time.monotonic() - start > 1.0
    np.testing.assert_allclose(arm.state.reference, HOME + step, atol=1e-9)
    # On a busy machine it falls so far behind that the gains soften, and it arrives late.
    driver.tamper, deadline = as_sent, driver.plant.time + 20.0
    while driver.plant.time < deadline and np.abs(driver.plant.q - HOME - step).max() > 4e-3:
        let_pass(arm, driver, 0.2)
    np.testing.assert_allclose(driver.plant.q, HOME + step, atol=5e-3)


@pytest.mark.once
@pytest.mark.parametrize(
    ("setting", "push", "fault"),
    [
        ({"overspeed_factor": 0.2}, 0, "overspeed"),
        ({"max_tracking_error": 0.02}, 30, "tracking_error"),
    ],
)
def test_overspeed_and_tracking_errors_stop_the_arm(parts, setting, push, fault):
    arm, driver = parts
    arm.set(**setting)
    at_step(driver, in_mid_move, lambda: driver.plant.set_wrench([0, 0, -push, 0, 0, 0]))
    result = arm.move(HOME + SWING, 1.5)
    state = arm.until(lambda state: state.mode == "stopped")
    assert (state.fault, result.error_code) == (fault, -4)
    assert "panda_joint" in state.reason
    assert state.reason in result.error_string
    assert_rests_inside_limits(arm, driver)


@pytest.mark.parametrize(
    ("spoil", "fault", "words"),
    [
        (lambda n, q, v, t: [(n, q * math.nan, v, t)], "invalid_state", "panda_joint1 is nan"),
        (lambda n, q, v, t: [(n, q + 1.0, v, t)], "invalid_state", "panda_joint1 jumped"),
        (lambda n, q, v, t: [(n[:6], q[:6], v[:6], t)], "stale_state", "state of panda_joint7"),
        (lambda n, q, v, t: [], "stale_state", "no valid state of panda_joint1"),
    ],
)
def test_spoiled_and_missing_states_stop_the_arm(parts, spoil, fault, words):
    arm, driver = parts
    arm.set(state_timeout=GUARD_TIMEOUT)
    spoiled = iter([spoil] * (40 if fault == "stale_state" else 3))

    def tamper(*state):
        chosen = next(spoiled, as_sent)
        time.sleep(SLOW_STEP * (chosen is spoil))  # commands come even without states
        return chosen(*state)

    def begin():
        driver.tamper = tamper

    at_step(driver, in_mid_move, begin)
    assert words in arm.move(HOME + SWING, 1.5).error_string
    assert arm.until(lambda state: state.mode == "stopped").fault == fault
    assert_rests_inside_limits(arm, driver)


@pytest.mark.once
def test_a_pushed_arm_brakes_before_a_joint_limit(parts):
    arm, driver = parts
    near = np.where(np.arange(7) == 0, LIMITS.upper - 0.4, HOME)
    assert arm.move(near, 2.3).error_code == 0
    arm.set(law="gravity_compensation")
    with driver.lock:
        driver.plant.set_wrench([0, 0, 0, 0, 0, 1.5], "panda_link1")
    assert arm.until(lambda state: state.mode == "stopped").fault == "joint_limit"
    assert_rests_inside_limits(arm, driver)


def test_in_a_storm_of_goals_and_cancels_each_goal_ends_once(parts):
    arm, driver = parts
    graph, rng = arm.graph, np.random.default_rng(0)
    topic = f"{ACTION}/_action/status"
    reports = graph.listen(GoalStatusArray, topic, qos_profile_action_status_default)
    handles, results, cancels = [], [], {}
    for index in range(80):
        # Some are so short that their success races with their cancel.
        brief = rng.random() < 0.3
        target = driver.plant.q if brief else HOME + rng.uniform(-0.3, 0.3, 7)
        handles.append(arm.send(target, 0.0 if brief else 1.0))
        results.append(handles[-1].get_result_async())
        graph.spin(rng.uniform(0.0, 0.12 if brief else 0.02))
        if rng.random() < 0.5:
            cancels[index] = handles[-1].cancel_goal_async()
    outcomes = [graph.result(result) for result in results]
    cancelled = {index for index, answer in cancels.items() if graph.result(answer).goals_canceling}
    assert cancelled
    for index, (handle, outcome) in enumerate(zip(handles, outcomes)):
        assert (outcome.status == GoalStatus.STATUS_CANCELED) == (index in cancelled)
        assert outcome.result.error_string
        endings = {
            entry.status
            for report in reports
            for entry in report.status_list
            if entry.goal_info.goal_id == handle.goal_id
            and entry.status >= GoalStatus.STATUS_SUCCEEDED
        }
        assert endings <= {outcome.status}
    assert arm.until(lambda state: state.mode not in ("following", "braking")).mode == "holding"
    assert_rests_inside_limits(arm, driver)


def interrupt(arm, driver, number):
    """Signal the controller in mid-move. Returns the goal and the tool's position then."""
    marks = []

    def send():
        arm.graph.processes[0].send_signal(number)
        driver.forget()
        marks.append(PANDA.fk(driver.plant.q)[:3, 3])
        driver.patience = 0.5 if number == signal.SIGINT else SLOW_STEP

    at_step(driver, in_mid_move, send)
    handle = arm.send(HOME + SWING, 1.5)
    arm.graph.wait_for(lambda: marks)
    return handle, marks[0]


def farthest(driver, start):
    return max(np.linalg.norm(PANDA.fk(q)[:3, 3] - start) for q in driver.history()[0])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_guard_takes_over_from_a_dead_or_frozen_controller(number):
    with started(guard=True, state_timeout=3.0) as (arm, driver):
        graph = arm.graph
        guard = graph.listen(ControllerState, "guard/state")
        graph.wait_for(lambda: guard and guard[-1].mode == "watching")
        assert "publisher" not in " ".join(arm.state.warnings)  # the guard is no rival
        handle, start = interrupt(arm, driver, number)
        graph.wait_for(lambda: guard[-1].mode == "holding")
        assert guard[-1].fault == "controller_silent"
        assert_rests_inside_limits(arm, driver)
        assert farthest(driver, start) < 0.06
        if number == signal.SIGSTOP:
            graph.spin(1.5)
            held = driver.plant.q
            driver.forget()
            graph.processes[0].send_signal(signal.SIGCONT)
            assert graph.outcome(handle).status == GoalStatus.STATUS_ABORTED
            graph.wait_for(lambda: guard[-1].mode == "watching")
            assert_rests_inside_limits(arm, driver)
            assert np.abs(driver.history()[0] - held).max() < 0.02
            arm.reset()
            assert arm.move(HOME, 1.0).error_code == 0
            with graph.idling():
                graph.spin(3.5)  # a reliable topic would by now have sent missed takeovers again
            assert arm.state.mode == "holding"


@pytest.mark.once
def test_the_guard_tells_a_pause_in_lockstep_from_a_controller_that_died_with_the_states():
    with started(guard=True, state_timeout=0.0) as (arm, driver):
        graph = arm.graph
        guard = graph.listen(ControllerState, "guard/state")
        graph.wait_for(lambda: guard and guard[-1].mode == "watching")
        with driver.lock:
            graph.spin(2.0 * GUARD_TIMEOUT)
        assert {state.mode for state in guard} <= {"waiting", "watching"}
        promises = graph.listen(Bool, "guard_expects_braking", qos.LATCHED)
        arm.set(state_timeout=3.0)
        graph.wait_for(lambda: promises and promises[-1].data)

        def fail_together():
            graph.processes[0].send_signal(signal.SIGKILL)
            driver.tamper = lambda *_: []
            driver.patience = SLOW_STEP

        at_step(driver, in_mid_move, fail_together)
        arm.send(HOME + SWING, 1.5)
        graph.wait_for(lambda: guard[-1].fault == "controller_silent")
        driver.tamper = as_sent
        assert_rests_inside_limits(arm, driver)


@pytest.mark.once
def test_a_restarted_controller_goes_on_from_the_guards_torque():
    with started(guard=True, state_timeout=0.0) as (arm, driver):
        graph = arm.graph
        guard = graph.listen(ControllerState, "guard/state")
        with driver.lock:
            driver.plant.set_payload(1.0)  # so that the guard's torque is not the model's weight
        let_pass(arm, driver, 1.0)
        graph.processes.pop(0).stop(signal.SIGKILL)
        driver.patience = SLOW_STEP
        graph.wait_for(lambda: guard and guard[-1].mode == "holding")
        let_pass(arm, driver, 0.5)
        driver.forget()
        graph.start("controller", robot="panda", state_timeout=0.0, guard_wait=30.0, **PLAIN)
        graph.wait_for(lambda: guard[-1].mode == "watching")
        assert_rests_inside_limits(arm, driver)
        q, _, command = driver.history()
        assert np.abs(command[0] - PANDA.gravity_torque(q[0])).max() > 4.0
        assert np.abs(np.diff(command, axis=0)).max() < 2.0  # a lost command makes two steps one


@pytest.mark.once
def test_a_stop_and_a_cancel_do_not_wait_for_the_compiler():
    with started() as (arm, driver):
        graph, controller = arm.graph, arm.graph.processes[0].popen
        children = Path(f"/proc/{controller.pid}/task").glob
        change = SetParameters.Request(
            parameters=[Parameter("law", value="slotine_li").to_parameter_msg()]
        )
        client = graph.node.create_client(SetParameters, "controller/set_parameters")
        client.wait_for_service()
        changed = client.call_async(change)

        def compilers():
            return [int(pid) for file in children("*/children") for pid in file.read_text().split()]

        graph.wait_for(compilers, "the compiler")
        compiler = compilers()[0]
        os.kill(compiler, signal.SIGSTOP)  # for as long as an empty cache would take, and longer
        try:
            cancelled = arm.send(HOME + SWING, 5.0)
            arm.until(lambda state: state.mode == "following")
            graph.result(cancelled.cancel_goal_async())
            assert graph.outcome(cancelled).status == GoalStatus.STATUS_CANCELED
            stopped = arm.send(HOME + SWING, 5.0)
            assert arm.call("stop").success
            assert graph.outcome(stopped).status == GoalStatus.STATUS_ABORTED
            assert_rests_inside_limits(arm, driver)
            arm.reset()
            assert not changed.done()
        finally:
            os.kill(compiler, signal.SIGCONT)
        held = driver.plant.q
        with graph.idling():
            assert graph.result(changed).results[0].successful
        arm.until(lambda state: state.law == "slotine_li")
        assert_rests_inside_limits(arm, driver)
        np.testing.assert_allclose(driver.plant.q, held, atol=5e-3)


@pytest.mark.once
def test_without_the_guard_a_dead_controller_lets_the_arm_run_away():
    with started() as (arm, driver):
        _, start = interrupt(arm, driver, signal.SIGKILL)
        driver.patience = 0.0
        let_pass(arm, driver, 1.5)
        assert farthest(driver, start) > 0.3


def test_ctrl_c_brakes_before_the_controller_leaves():
    with started() as (arm, driver):
        interrupt(arm, driver, signal.SIGINT)
        controller = arm.graph.processes[0].popen
        arm.graph.wait_for(lambda: controller.poll() is not None)
        assert controller.returncode == 0
        _, v, command = driver.history()
        assert np.abs(v[-1]).max() < 0.05
        np.testing.assert_allclose(command[-1], PANDA.gravity_torque(driver.plant.q), atol=2.0)
