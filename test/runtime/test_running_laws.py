"""Every law, the servo and the estimators behind the same safety layer."""

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.control import LAWS
from robot_mechanics.errors import InputError
from robot_mechanics.runtime.goals import Code, GoalRefusedError
from support.rig import Rig

PANDA = Robot.bundled("panda")
HOME = PANDA.home
SWING = np.array([0.4, 0.2, -0.25, 0.2, 0.3, -0.2, 0.35])
RIGID = [name for name, law in LAWS.items() if not law.needs_motor_state]


def tool(rig):
    return PANDA.fk(rig.plant.q)[:3, 3]


@pytest.mark.parametrize("name", [name for name in RIGID if LAWS[name].follows_reference])
def test_a_law_takes_over_in_mid_move_and_hands_back_without_a_step(name):
    rig = Rig(PANDA, torque_rate_limit=1e6)
    rig.plant.set_payload(0.3)  # so that the laws disagree
    rig.run(0.3)
    rig.forget()
    goal = rig.move_by(SWING, 1.2)
    for law in ("computed_torque", name, "computed_torque"):
        before = rig.command
        rig.choose(law)
        rig.run(0.001)
        assert np.abs(rig.command - before).max() < 0.1
        rig.run(0.45)
    rig.run(0.4)
    assert (goal.code, rig.fault) == (Code.SUCCESSFUL, "")
    assert rig.largest_step() < 0.5


def test_after_hand_guiding_the_arm_is_held_where_it_was_left():
    rig = Rig(PANDA)
    goal = rig.move_by(0.1, 5.0)
    rig.choose("gravity_compensation")
    assert goal.code == Code.INVALID_GOAL
    with pytest.raises(GoalRefusedError, match="gravity_compensation"):
        rig.move_by(0.1, 1.0)
    start = tool(rig)
    rig.run(
        1.5, lambda: rig.plant.set_wrench([0, 8.0 * (tool(rig)[1] < start[1] + 0.1), 0, 0, 0, 0])
    )
    rig.plant.set_wrench(np.zeros(6))
    left = tool(rig)
    assert left[1] > start[1] + 0.1
    rig.choose("computed_torque")
    rig.run(0.6)
    assert rig.mode == "holding"
    assert np.linalg.norm(tool(rig) - left) < 0.02


@pytest.mark.once
@pytest.mark.parametrize("sign", [1, -1])
def test_a_guided_arm_is_braked_before_a_limit(sign):
    q0, v0 = HOME.copy(), np.zeros(7)
    q0[0] = sign * (PANDA.limits.upper[0] - 0.9)
    rig = Rig(PANDA, q0=q0, v0=v0)
    rig.choose("gravity_compensation")

    def push():
        sideways = sign * PANDA.jacobian(rig.plant.q)[:3, 0]
        rig.plant.set_wrench([*(25.0 * sideways), 0, 0, 0])

    rig.run(4.0, push)
    assert (rig.fault, rig.controller.laws.active.name) == ("joint_limit", "computed_torque")
    assert "panda_joint1" in rig.controller.reason
    assert 0.003 < PANDA.limits.upper[0] - np.abs(rig["q"][:, 0]).max() < 0.05
    rig.plant.set_wrench(np.zeros(6))
    rig.run(0.3)
    rig.controller.reset()
    assert rig.controller.laws.active.name == "gravity_compensation"


def test_a_failing_law_is_replaced_and_never_gives_a_nan():
    rig = Rig(PANDA)
    rig.choose("slotine_li")
    rig.controller.laws.active.step = lambda *_: np.full(7, np.nan)
    rig.run(0.2)
    assert (rig.fault, rig.controller.laws.active.name) == ("law_failed", "computed_torque")
    assert np.abs(rig["q"] - HOME).max() < 1e-4


def test_a_twist_moves_the_tool_until_the_stream_stops():
    rig = Rig(PANDA)
    start = tool(rig)
    rig.run(1.0, lambda: rig.controller.streams.set_twist(np.array([0.1, 0, 0, 0, 0, 0])))
    assert rig.mode == "servoing"
    np.testing.assert_allclose(
        PANDA.jacobian(rig.plant.q) @ rig.plant.v, np.eye(6)[0] / 10, atol=2e-3
    )
    rig.run(0.7)
    assert rig.mode == "holding"
    np.testing.assert_allclose(tool(rig) - start, [0.12, 0, 0], atol=0.01)


def test_a_goal_takes_over_from_a_stream_and_is_not_disturbed_by_it():
    rig, twist = Rig(PANDA), np.array([0.0, 0.1, 0, 0, 0, 0])
    rig.run(0.3, lambda: rig.controller.streams.set_twist(twist))
    goal = rig.move_by(0.1, 0.5)
    with pytest.raises(InputError, match="cancel it first"):
        rig.controller.streams.set_twist(twist)
    rig.run(0.6)
    assert goal.code == Code.SUCCESSFUL


def test_a_stop_ends_a_stream():
    rig = Rig(PANDA)
    rig.run(0.3, lambda: rig.controller.streams.set_twist(np.array([0.0, 0.2, 0, 0, 0, 0])))
    rig.controller.stop()
    rig.run(0.25)
    assert np.abs(rig.plant.v).max() < 0.01


def test_the_estimated_payload_removes_the_sag():
    rig = Rig(PANDA, update_payload=True, robot_adds_gravity=True, robot_adds_friction=True)
    rig.plant.set_payload(1.5, (0.02, 0.0, 0.05))
    rig.move_by(SWING, 1.5)
    rig.run(2.5)
    assert rig.controller.observers.payload.estimate().mass == pytest.approx(1.5, rel=0.02)
    assert np.abs(rig.plant.q - HOME - SWING).max() < 1e-3


def test_a_collision_stops_the_arm_and_free_motion_does_not():
    rig = Rig(PANDA, collision_torque=3.0)
    rig.move_by(2 * SWING, 1.0)
    rig.run(0.6)
    assert rig.fault == ""
    rig.plant.set_wrench([0, -25.0, 0, 0, 0, 0])
    rig.run(0.03)
    assert rig.fault == "collision"
    assert "external torque" in rig.controller.reason


def test_a_law_that_needs_motor_encoders_is_refused_without_them():
    rig = Rig(PANDA)
    with pytest.raises(InputError, match="panda_joint1_motor"):
        rig.choose("flatness")
    assert rig.controller.laws.active.name == "computed_torque"
