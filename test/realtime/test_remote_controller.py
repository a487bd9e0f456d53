"""The node's logic, the mailbox, the plugin's link and a real engine's arm, in lockstep."""

import numpy as np
import pytest

from robot_mechanics.collision import Box, CollisionScene
from robot_mechanics.errors import InputError
from robot_mechanics.model.inertia import checked_inertial
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.motion import Trajectory
from robot_mechanics.realtime import remote
from robot_mechanics.realtime.remote import RemoteController
from robot_mechanics.runtime.controller import Controller
from robot_mechanics.runtime.goals import Code, GoalRefusedError
from robot_mechanics.runtime.options import Options
from support.faults.arm import DT, RealArm, described
from support.realtime import Link, needs_compiler

pytestmark = [needs_compiler, pytest.mark.once]
ROBOT = described("panda", True)
TIMEOUT = 0.25


class Bench:
    def __init__(self, link_code, name, laws=(), **options):
        self.name, self.laws = name, laws
        self.options = Options(robot_adds_gravity=False, robot_adds_friction=False, **options)
        self.arm = RealArm("panda", ROBOT.home, np.random.default_rng(0))
        self.start_node()
        self.link = Link(link_code, name, ROBOT.dof)
        self.cycles = 0

    def start_node(self):
        self.node = RemoteController(ROBOT, self.options)
        for law in self.laws:
            self.node.laws.add(law)
        self.node.connect(self.name, TIMEOUT)

    def kill_node(self):
        self.node.close()
        self.node = None

    def activate(self):
        self.link.position[:], self.link.velocity[:] = self.arm.read()
        assert self.link.activate()
        self.node.tick()

    def cycle(self):
        arm, command, output = self.arm, self.link.command, self.options.output
        if output == "effort":
            arm.step(command)
        else:  # drives with a lag of 20 ms
            wanted = 25.0 * (command - arm.q) if output == "position" else command
            arm.v += 100.0 * DT * (wanted - arm.v)
            arm.q += DT * arm.v
        self.link.position[:], self.link.velocity[:] = self.arm.read()
        assert self.link.update(DT)

    def run(self, seconds):
        for k in range(round(seconds / DT)):
            self.cycle()
            if self.node and k % 2:
                self.node.tick()

    def move(self, shift=0.5, duration=1.5):
        with self.node.lock:
            goal = self.node.follower.prepare_trajectory(quintic(self.node, shift, duration))
            self.node.follow(goal)
        return goal


def quintic(controller, shift, duration):
    start, rest = controller.cycle.rows[0].copy(), np.zeros((2, ROBOT.dof))
    return Trajectory.from_points([0.0, duration], [start, start + shift], rest, rest)


@pytest.fixture
def make(link_code, name, monkeypatch):
    made = []

    def make(*laws, **options):
        made.append(bench := Bench(link_code, name, laws, **options))
        # The loop goes on while the node waits for it.
        monkeypatch.setattr(remote, "_pause", bench.cycle)
        monkeypatch.setattr(remote, "PATIENCE", 1e9)
        return bench

    yield make
    made[0].link.close()
    if made[0].node:
        made[0].node.close()


@pytest.fixture
def bench(make):
    bench = make()
    bench.activate()
    bench.run(0.2)
    return bench


@pytest.mark.parametrize("laws", [(), ("support.realtime.Spring",)])
def test_the_loop_gives_the_commands_of_a_controller_in_python(make, laws):
    bench = make(*laws)
    node, link, local = bench.node, bench.link, Controller(ROBOT, bench.options)
    for law in laws:
        local.laws.add(law)

    def both(action):
        action(local)
        with node.lock:
            action(node)

    def follow(controller):
        controller.follow(controller.follower.prepare_trajectory(quintic(local, 0.2, 1.0)))

    gains = {"spring.kp": 300.0} if laws else {"computed_torque.kp": 500.0}
    script = {
        50: lambda each: each.change({"law": "spring"} if laws else {}),
        100: follow,
        300: lambda each: each.change(gains),
        500: Controller.cancel,
        800: follow,
        1200: Controller.stop,
    }
    bench.activate()
    t, modes = 0.0, set()
    for k in range(1600):
        local.step(t, link.position, link.velocity)
        np.testing.assert_allclose(link.command, local.cycle.command, atol=1e-9 * len(laws), rtol=0)
        node.tick()
        assert node.mode == local.mode
        modes.add(node.mode)
        if k in script:
            both(script[k])
        bench.cycle()
        t += DT
    assert modes == {"holding", "following", "braking", "stopped"}


@pytest.mark.parametrize("output", ["position", "velocity"])
def test_drives_start_at_rest_reach_a_goal_and_are_left_at_rest(make, output):
    bench = make(output=output)
    bench.activate()
    np.testing.assert_allclose(bench.link.command, bench.arm.q * (output == "position"), atol=0.01)
    goal = bench.move()
    bench.run(2.0)
    assert goal.code == Code.SUCCESSFUL
    np.testing.assert_allclose(bench.arm.q, ROBOT.home + 0.5, atol=0.01)
    bench.move(-0.5)
    bench.run(0.7)
    last = bench.link.command.copy()
    assert bench.link.deactivate() and last.all()
    np.testing.assert_array_equal(bench.link.command, last * (output == "position"))


@pytest.mark.parametrize("node_dies", [False, True])
def test_a_stream_is_kept_from_an_obstacle(bench, node_dies):
    node, scene = bench.node, CollisionScene(ROBOT)
    scene.add("wall", Box((0.7, 0.02, 0.6)), from_xyz_rpy([0.5, 0.25, 0.5]))
    with node.lock:
        node.clearance.use(node.clearance.prepare(scene))
    least = np.inf
    for _ in range(75):
        if bench.node:
            node.stream(node.streams.set_joints, None, ROBOT.home + 0.8 * np.eye(7)[0], None)
        if bench.node and node_dies and bench.arm.v[0] > 0.8:
            bench.kill_node()
        bench.run(0.02)
        least = min(least, *scene.clearances(bench.arm.q, 1.0)[0])
    assert least > 0.005 and bench.arm.q[0] > ROBOT.home[0] + 0.1
    assert bench.node is None if node_dies else least < 0.03 and "wall" in node.warnings[-1]


def test_states_that_cannot_be_read_are_borne_for_a_moment(bench):
    goal = bench.move()
    for _ in range(300):
        bench.run(0.004)
        bench.arm.step(bench.link.command)
        assert not bench.link.update(DT, has_state=False)
    bench.run(0.5)
    assert goal.code == Code.SUCCESSFUL


def test_a_goal_is_reached_and_reported(bench):
    goal = bench.move()
    bench.run(2.0)
    assert (goal.code, bench.node.mode) == (Code.SUCCESSFUL, "holding")
    np.testing.assert_allclose(bench.arm.q, ROBOT.home + 0.5, atol=0.02)


def test_a_stream_moves_the_tool_and_ends_when_it_ceases(bench):
    start = ROBOT.fk(bench.arm.q)[:3, 3]
    for _ in range(50):
        bench.node.stream(bench.node.streams.set_twist, np.array([0.0, 0.1, 0.0, 0.0, 0.0, 0.0]))
        bench.run(0.02)
    assert bench.node.mode == "servoing"
    bench.run(1.0)
    assert bench.node.mode == "holding"
    np.testing.assert_allclose(ROBOT.fk(bench.arm.q)[:3, 3] - start, [0, 0.11, 0], atol=0.025)


def test_the_first_command_holds_the_arm_wherever_it_has_been_put(make):
    bench = make()
    assert "inactive" in (bench.node.tick() or bench.node.reason)
    with pytest.raises(GoalRefusedError, match="inactive"):
        bench.move(ROBOT.home, 5.0)
    bench.activate()
    np.testing.assert_allclose(bench.link.command, ROBOT.gravity_torque(bench.arm.q), atol=0.01)
    goal = bench.move()
    bench.run(0.3)
    assert bench.link.deactivate()
    np.testing.assert_allclose(bench.link.command, ROBOT.gravity_torque(bench.arm.q), atol=2.0)
    bench.node.tick()
    assert (bench.node.mode, goal.message) == ("waiting", "the plugin was deactivated")

    bench.node.change({"torque_limit": 50.0})
    bench.arm.q[:], bench.arm.v[:] = ROBOT.home - 0.3, 0.0
    bench.activate()
    np.testing.assert_allclose(bench.link.command, ROBOT.gravity_torque(bench.arm.q), atol=0.01)
    bench.run(1.0)
    assert bench.node.mode == "holding"
    assert bench.node._report["record"]["cycle"]["torque_limit"][0, 0] == 50.0
    np.testing.assert_allclose(bench.arm.q, ROBOT.home - 0.3, atol=5e-3)


def test_without_its_node_the_arm_brakes_and_holds_until_another_resets_it(bench):
    bench.move(0.8, 4.0)
    bench.run(1.5)
    bench.kill_node()
    last, speed = bench.arm.q.copy(), np.abs(bench.arm.v).max()
    bench.run(TIMEOUT + 0.4)
    held = bench.arm.q.copy()
    assert speed > 0.3 and np.abs(held - last).max() < 1.2 * speed * (TIMEOUT + 0.1)
    bench.run(2.0)
    np.testing.assert_allclose(bench.arm.q, held, atol=2e-3)

    bench.start_node()
    bench.run(0.1)
    assert (bench.node.fault, bench.node.reason) == ("stop_requested", remote.SILENT)
    bench.node.reset()
    goal = bench.move(-0.2)
    bench.run(2.0)
    assert goal.code == Code.SUCCESSFUL
    np.testing.assert_allclose(bench.arm.q, held - 0.2, atol=0.02)


def test_a_node_that_joins_at_once_still_ends_the_old_goal(bench):
    bench.move(0.8, 4.0)
    bench.run(1.0)
    bench.kill_node()
    bench.start_node()
    bench.run(0.6)
    assert "restarted" in bench.node.reason and np.abs(bench.arm.v).max() < 0.02


def test_a_goal_does_not_undo_a_fault_that_came_while_it_was_on_its_way(bench):
    node = bench.node
    with node.lock:
        goal = bench.move()
        for _ in range(300):
            bench.arm.pushed[0] = 80.0
            bench.cycle()
            node._mailbox.beat(TIMEOUT)
    bench.arm.pushed[0] = 0.0
    bench.run(1.5)
    assert goal.code == Code.PATH_TOLERANCE_VIOLATED and node.mode == "stopped"
    assert node.fault != "stop_requested" and "joint1" in node.reason
    assert np.abs(bench.arm.v).max() < 0.02 and abs(bench.arm.q[6] - ROBOT.home[6]) < 0.1


def test_a_reset_is_refused_while_the_arm_brakes(bench):
    bench.move(0.8, 1.5)
    bench.run(0.7)
    with bench.node.lock:
        bench.node.stop()
    with pytest.raises(InputError, match="still braking"):
        bench.node.reset()
    bench.run(0.6)
    assert bench.node.fault == "stop_requested"
    bench.node.reset()
    bench.run(0.01)
    assert bench.node.mode == "holding"


def test_a_cancel_that_a_stalled_loop_cannot_take_becomes_a_stop(bench, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.0)
    bench.move()
    with bench.node.lock:
        bench.node.cancel()
    bench.run(1.0)
    assert "did not take an order" in bench.node.reason
    np.testing.assert_allclose(bench.arm.q, ROBOT.home, atol=5e-3)


def test_a_loop_that_has_died_ends_the_goal(bench):
    goal = bench.move()
    bench.run(0.1)
    bench.link.close()
    bench.node.tick()
    assert goal.code == Code.PATH_TOLERANCE_VIOLATED and "not configured" in bench.node.reason


def test_a_law_in_python_is_refused_and_changes_nothing(bench):
    with pytest.raises(InputError, match="These can: computed_torque"):
        bench.node.change({"law": "gravity_compensation", "torque_limit": 1.0})
    bench.run(0.3)
    assert bench.node.mode == "holding" and np.abs(bench.arm.q - ROBOT.home).max() < 5e-3


def test_the_payload_is_estimated_from_the_reports(make):
    bench = make(estimate_payload=True)
    bench.arm.carry(1.5)
    bench.activate()
    for shift in (0.5, -0.8, 0.5):
        bench.run(0.2)
        bench.move(shift * np.array([1, -0.6, 1, 0.5, -1, 0.7, 1]), 1.5)
        bench.run(1.5)
    assert bench.node.observers.payload.estimate().mass == pytest.approx(1.5, abs=0.3)


def test_a_new_payload_reaches_the_loop(make):
    bench, sags = make(), []
    bench.arm.carry(1.5)
    bench.activate()
    for mass in (0.0, 1.5):
        with bench.node.lock:
            bench.node.payload.set(checked_inertial(mass, (0, 0, 0), None, "its"))
        bench.run(1.0)
        sags.append(ROBOT.fk(bench.node.cycle.rows[0])[2, 3] - ROBOT.fk(bench.arm.q)[2, 3])
    assert not bench.node.fault and abs(sags[1]) < 0.4 * sags[0]
