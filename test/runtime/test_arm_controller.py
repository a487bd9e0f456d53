"""The public ArmController, and the compiled cycle under it."""

import math
import threading

import numpy as np
import pytest

from robot_mechanics import Robot, RobotMechanicsError
from robot_mechanics.control import ComputedTorque, JointReference, SlotineLi
from robot_mechanics.motion import Trajectory, point_to_point, time_optimal
from robot_mechanics.runtime import ArmController
from robot_mechanics.simulation import BuiltinPlant, Sensors, simulate
from support.plants import MujocoPlant
from support.rig import PLAIN

PANDA = Robot.bundled("panda")
HOME, REST = PANDA.home, np.zeros(7)
MOVE = point_to_point(PANDA, HOME, HOME + 0.4, speed_scale=0.3)


def run(arm, plant, duration, each=lambda: None):
    for _ in range(round(duration / plant.dt)):
        each()
        plant.step(arm.step(plant.time, plant.q, plant.v))


def started(robot=PANDA, plant=None, **settings):
    arm, plant = ArmController(robot, **PLAIN, **settings), plant or MujocoPlant(robot)
    run(arm, plant, 0.06)
    return arm, plant


@pytest.mark.once
@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_simulate_gives_the_bare_laws_tracking_behind_the_safety_layer(name):
    robot = Robot.bundled(name)
    move = point_to_point(robot, robot.home, robot.home + 0.4, speed_scale=0.3)
    arm = ArmController(robot, **PLAIN)
    guarded = simulate(MujocoPlant(robot), arm, move, duration=move.duration + 0.1)
    bare = simulate(MujocoPlant(robot), ComputedTorque(robot), move, duration=move.duration + 0.1)
    assert (arm.outcome, arm.mode, arm.warnings) == ("goal reached", "holding", [])
    np.testing.assert_allclose(guarded.q, bare.q, atol=2e-6)


def test_simulate_reports_lost_states_to_the_controller():
    arm, sensors = ArmController(PANDA, **PLAIN), Sensors(drop_rate=0.1, delay=0.002)
    simulate(MujocoPlant(PANDA), arm, MOVE, duration=MOVE.duration + 0.3, sensors=sensors)
    assert arm.outcome == "goal reached"


@pytest.mark.parametrize(
    ("file", "tips"),
    [
        ("fetch.urdf", ["gripper_link", "head_tilt_link"]),  # a sliding joint, and a branch
        ("baxter.urdf", ["left_hand", "right_hand"]),
        ("wx250s.urdf", ["/left_finger_link", "/right_finger_link"]),
        ("pr2.urdf", ["r_gripper_l_finger_tip_link", "r_gripper_r_finger_tip_link"]),  # mimics
    ],
)
def test_the_compiled_model_is_pinocchios(data_dir, file, tips):
    robot, rng = Robot.load(data_dir / "urdf" / file, tip=tips), np.random.default_rng(0)
    q = np.clip(robot.home + rng.normal(0, 0.3, robot.dof), robot.limits.lower, robot.limits.upper)
    v = rng.uniform(-0.05, 0.05, robot.dof)
    arm = ArmController(robot, robot_adds_gravity=True, robot_adds_friction=False)
    arm.step(0.0, q, v)
    cycle = arm._cycle
    np.testing.assert_allclose(cycle["mass"][: robot.dof], robot.mass_matrix(q), atol=1e-9)
    np.testing.assert_allclose(cycle["bias"], robot.inverse_dynamics(q, v, 0 * v), atol=1e-9)
    np.testing.assert_allclose(cycle["added"], robot.gravity_torque(q), atol=1e-9)


def test_no_state_makes_it_raise_or_give_anything_but_a_finite_command():
    arm, rng = ArmController(PANDA, **PLAIN), np.random.default_rng(0)
    odd = [None, [], "text", 3.0, HOME[:6], [HOME], HOME * math.nan, HOME + math.inf, REST + 1e300]
    odd += [[None] * 7, REST, HOME, REST + 1e5, list(HOME), HOME.astype(np.float32)]
    times = [math.nan, math.inf, -math.inf, -5.0, 1e300, None, "now", 0]
    assert arm.step(0.0) is arm.step(0.0, HOME * math.nan, REST) is None
    assert arm.mode == "waiting"
    last = arm.step(0.0, HOME, REST)
    for k in range(4000):
        t = times[rng.integers(len(times))] if rng.random() < 0.1 else 1e-3 * k
        command = arm.step(t, *(odd[rng.integers(len(odd))] for _ in "qv"))
        assert (np.abs(command) <= PANDA.limits.effort).all()
        assert np.abs(command - last).max() < 1.001
        last = command
    assert arm.mode == "stopped"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"colision_torque": 5.0}, "collision_torque"),
        ({"law": "magic"}, "computed_torque"),
        ({"computed_torque.kp": -1.0}, "computed_torque: kp"),
        ({"torque_limit": [1.0, 2.0]}, "torque_limit"),
        ({"state_timeout": math.nan}, "state_timeout"),
        ({"release_speed": 0.0}, "release_speed"),
        ({"estimate_payload": "yes"}, "true or false"),
        ({"law": ComputedTorque(Robot.bundled("ur5e"))}, "other joints"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, words):
    with pytest.raises(RobotMechanicsError, match=words):
        ArmController(PANDA, **PLAIN, **settings)


@pytest.mark.parametrize(
    ("trajectory", "words"),
    [
        (Trajectory.from_points([0, 1], [HOME, HOME + 9]), "outside its limits"),
        (Trajectory.from_points([0, 1], [HOME, HOME], [REST, REST + 0.1]), "final velocity"),
        (Trajectory.from_points([0, 1], [HOME[:6], HOME[:6]]), "7 joints"),
        ([HOME], "Trajectory"),
    ],
)
def test_a_refused_trajectory_leaves_the_running_one(trajectory, words):
    arm, plant = started()
    arm.follow(MOVE)
    with pytest.raises(RobotMechanicsError, match=words):
        arm.follow(trajectory)
    run(arm, plant, MOVE.duration + 0.1)
    assert arm.outcome == "goal reached"


@pytest.mark.once
def test_a_law_object_runs_with_its_own_gains_and_state():
    law = SlotineLi(PANDA, max_mass=3.0)
    arm, plant = started(plant=MujocoPlant(PANDA, payload=1.5), law=law)
    arm.follow(MOVE)
    run(arm, plant, MOVE.duration + 1.0)
    assert arm.fault == ""
    assert law.payload.mass == pytest.approx(1.5, abs=0.15)


def test_streams_move_the_tool_until_a_stop():
    arm, plant = started()
    target = PANDA.fk(HOME + 0.05)
    run(arm, plant, 2.0, lambda: arm.target_pose(target))
    np.testing.assert_allclose(PANDA.fk(plant.q), target, atol=1e-3)
    run(arm, plant, 0.3, lambda: arm.target_twist([0, 0, 0.1, 0, 0, 0]))
    arm.stop()
    with pytest.raises(RobotMechanicsError, match="stopped"):
        arm.target_twist(np.zeros(6))
    run(arm, plant, 0.4)
    assert np.abs(plant.v).max() < 0.01
    arm.reset()
    assert (arm.mode, arm.fault, arm.reason) == ("holding", "", "")


def test_it_goes_on_from_another_controllers_torque():
    plant, law = MujocoPlant(PANDA, payload=1.0), ComputedTorque(PANDA)
    torque = simulate(plant, law, lambda _: JointReference.hold(HOME), duration=1.0).torque[-1]
    arm = ArmController(PANDA, **PLAIN)
    arm.take_over_from(torque)
    np.testing.assert_allclose(arm.step(plant.time, plant.q, plant.v), torque, atol=1e-12)
    assert np.abs(torque - PANDA.gravity_torque(plant.q)).max() > 4.0


def test_steps_and_a_stop_do_not_wait_for_a_law_that_is_being_built(monkeypatch):
    building, release = threading.Event(), threading.Event()
    build = SlotineLi.__init__

    def slow(*args, **gains):
        building.set()
        release.wait(60.0)
        build(*args, **gains)

    monkeypatch.setattr(SlotineLi, "__init__", slow)
    arm, plant = started(plant=BuiltinPlant(PANDA))
    arm.follow(MOVE)
    thread = threading.Thread(target=arm.configure, kwargs={"law": "slotine_li"})
    thread.start()
    building.wait(60.0)
    run(arm, plant, 0.4)
    arm.stop()
    run(arm, plant, 0.5)
    assert thread.is_alive()
    assert np.abs(plant.v).max() < 0.01
    release.set()
    thread.join()
    assert arm.mode == "stopped"


def test_commands_that_go_unheard_stop_a_move_and_bar_the_next():
    arm, plant = started()
    arm._controller.note_unheard("forward is inactive")
    assert (arm.mode, arm.warnings[-1]) == ("holding", "forward is inactive")
    with pytest.raises(RobotMechanicsError, match="inactive"):
        arm.follow(MOVE)
    arm._controller.note_unheard("")
    arm.follow(MOVE)
    run(arm, plant, 0.2)
    arm._controller.note_unheard("forward is inactive")
    assert (arm.mode, arm.reason) == ("stopped", "forward is inactive")


def test_a_trajectory_that_nears_a_limit_faster_than_an_fr3_allows_is_refused():
    tag = '<position_based_velocity_limits deceleration_limit="2.585" velocity_offset="0.2"/>'
    robot = Robot.from_urdf(PANDA.urdf.replace("<limit ", f"{tag}<limit "))
    (arm, _), path = started(robot), [HOME, np.r_[robot.limits.upper[0], HOME[1:]]]
    with pytest.raises(RobotMechanicsError, match=r"joint1 .* velocity limit"):
        arm.follow(time_optimal(PANDA, path))
    arm.follow(time_optimal(robot, path))
