"""Each fault on default settings, on a plant that is not the model, until the arm is at rest."""

import numpy as np
import pytest

from robot_mechanics import RobotMechanicsError
from support.faults import mishaps as bad
from support.faults.arm import described
from support.faults.campaign import BEGINS, Trial, draw
from support.faults.cell import Cell, Setup
from support.faults.corners import close_pair
from support.faults.rules import broken_rules, tool_travel
from support.faults.seeds import CURED, NOT_CURED
from support.faults.work import Shift

pytestmark = pytest.mark.once

SWING = np.array([0.8, 0.4, -0.5, 0.4, 0.6, -0.4, 0.7])
ARMS = [(name, rotors) for name in ("panda", "ur5e") for rotors in ("known", "unknown", "absent")]
on_every_arm = pytest.mark.parametrize(("name", "rotors"), ARMS)


def tried(setup, *mishaps, shift=0.0, speed=0.4):
    dof = described(setup.robot).dof
    trial = Trial(setup, list(mishaps), np.broadcast_to(shift, 7)[:dof], speed).run()
    assert broken_rules(trial) == []
    return trial


def fastest_after(trial, time):
    return np.abs(trial.cell.log[1][trial.cell.index(time) :]).max()


@on_every_arm
@pytest.mark.parametrize("kind", bad.BadStates.KINDS)
def test_with_bad_states_the_tool_stays_within_ten_centimetres(name, rotors, kind):
    mishap = bad.BadStates(BEGINS + 0.9, 0.6, kind)
    trial = tried(Setup(name, rotors), mishap, shift=SWING / 2, speed=0.39)
    assert trial.cell.faults == ["stale_state" if kind == "lost" else "invalid_state"]
    assert tool_travel(trial, mishap, trial.cell.log[0]) < 0.1
    trial.cell.controller.reset()


@on_every_arm
def test_after_a_short_gap_the_goal_goes_on(name, rotors):
    trial = tried(Setup(name, rotors), bad.BadStates(0.9, 0.08), shift=SWING, speed=1.0)
    trial.cell.run(0.5)
    assert trial.cell.faults == []
    assert trial.cell.controller.follower.ended[0].message == "goal reached"
    assert fastest_after(trial, 0.9) < 1.15


@pytest.mark.parametrize(("name", "rotors"), [arm for arm in ARMS if "absent" not in arm])
def test_states_that_freeze_at_rest_do_not_let_a_goal_run_away(name, rotors):
    mishap = bad.BadStates(BEGINS - 0.02, 0.8, "repeated")
    trial = tried(Setup(name, rotors, noisy=False), mishap, shift=SWING / 8, speed=0.15)
    assert trial.cell.faults == ["blocked"]


@on_every_arm
@pytest.mark.parametrize("distance", [0.1, 0.6])
@pytest.mark.parametrize("hardware", [False, True])
def test_an_arm_that_was_moved_while_ignored_stays_where_it_is(name, rotors, distance, hardware):
    shift = distance * np.sign(SWING[: described(name).dof])
    mishap = bad.Ignored(0.3, 2.0, shift, moving=1.0)
    trial = tried(Setup(name, rotors, hardware), mishap)
    assert trial.cell.faults in (["blocked"], ["tracking_error"])
    assert fastest_after(trial, mishap.end) < 0.5
    assert np.abs(trial.cell.arm.q - trial.cell.robot.home - shift).max() < 0.06


@on_every_arm
@pytest.mark.parametrize("noisy", [False, True])
def test_a_goal_while_the_driver_is_inactive_never_starts_later(name, rotors, noisy):
    mishap = bad.Ignored(0.001, 2.0)
    trial = tried(Setup(name, rotors, noisy=noisy), mishap, shift=0.1, speed=0.19)
    assert trial.cell.faults == ["blocked"]
    assert fastest_after(trial, mishap.end) < 0.5
    assert np.abs(trial.cell.arm.q - trial.cell.robot.home).max() < 0.05


@pytest.mark.parametrize("rotors", ["known", "absent"])
@pytest.mark.parametrize("braking", [False, True])
def test_after_a_wall_the_arm_presses_no_more_than_collision_torque(rotors, braking):
    q0 = described("panda").home - 1.2 * np.eye(7)[0]
    setup, hit = Setup("panda", rotors, q0=q0, settings={"collision_torque": 5.0}), BEGINS + 1.125
    wall = bad.Wall(hit, 1.1)
    mishaps = [bad.Stop(hit - 0.05)] * braking + [wall]
    trial = tried(setup, *mishaps, shift=2.4 * np.eye(7)[0], speed=2.0)
    assert trial.cell.faults == ["stop_requested" if braking else "collision"]
    assert max(wall.pressed) > 100.0
    assert wall.pressed[1000] < 5.0
    assert fastest_after(trial, wall.end) < 0.5


@on_every_arm
def test_without_collision_torque_a_wall_is_still_a_fault(name, rotors):
    wall = bad.Wall(BEGINS + 0.7, 1.5)
    trial = tried(Setup(name, rotors), wall, shift=0.8 * np.eye(7)[0], speed=1.0)
    # The blow alone flings a bare wrist.
    assert trial.cell.faults == ["overspeed" if (name, rotors) == ("ur5e", "absent") else "blocked"]
    assert abs(trial.cell.log[2][trial.cell.index(wall.end) - 1, 0]) < 5.0


@pytest.mark.parametrize("mass", [2.0, 6.0])
def test_a_load_that_seems_a_collision_is_borne_in_the_end(mass):
    setup = Setup("panda", "known", settings={"collision_torque": 5.0})
    trial = tried(setup, bad.Load(0.3, mass=mass))
    assert trial.cell.faults == ["collision"]
    assert np.abs(trial.cell.arm.q - trial.cell.robot.home).max() < 0.25


@on_every_arm
def test_a_stopped_arm_stops_pulling_as_soon_as_the_hand_that_dragged_it_rests(name, rotors):
    shift = 0.3 * np.eye(7)[3, : described(name).dof]
    hand = bad.Ignored(0.4, 0.5, shift, moving=0.4)
    cell = tried(Setup(name, rotors), bad.Stop(0.2), hand).cell
    q, _, command, *_ = cell.log[:, cell.index(hand.end) - 1]
    assert np.abs(command - cell.robot.gravity_torque(q)).max() < 0.5


@on_every_arm
@pytest.mark.parametrize("mass", [2.0, 4.0])
def test_a_weight_that_has_dragged_a_stopped_arm_is_not_dropped(name, rotors, mass):
    load = bad.Load(0.4, mass=mass)
    cell = tried(Setup(name, rotors), bad.Stop(0.2), load).cell
    q, v, *_ = cell.log[:, cell.index(load.start) + 30 :]
    caught = np.argmax(np.abs(v).max(axis=1) < 0.06)
    heights = [cell.robot.fk(each)[2, 3] for each in q[caught::10]]
    assert heights[0] - min(heights) < 0.005


def test_a_stop_on_the_motors_comes_to_rest_after_a_link_encoder_was_frozen():
    trial = draw(1009720).run()
    assert trial.setup.law == "flatness" and trial.rests


def test_a_starved_controller_warns_and_keeps_the_rate_limit():
    cell = Cell(
        Setup("panda", hardware=True, settings={"state_timeout": 0.5, "driver_period": 0.0})
    )
    cell.guard._timeout = np.inf
    bad.Starved(0.0011, share=0.06).plan(cell)
    cell.run(1.0)
    cell.arm.carry(0.5)
    cell.run(15.0)
    q, v, command, *_ = cell.log
    assert "softened" in " ".join(cell.controller.warnings)
    assert np.abs(np.diff(command, axis=0)).max() <= 0.9 + 1e-9
    assert np.abs(v).max() < 0.5
    assert np.ptp(q[-5000:], axis=0).max() < 0.02


@on_every_arm
def test_the_guard_leaves_a_brisk_move_to_a_controller_that_answers_a_third(name, rotors):
    starved = bad.Starved(0.1, 1.5, share=0.35)
    assert tried(Setup(name, rotors), starved, shift=SWING, speed=1.5).cell.faults == []


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("share", [0.06, 0.3])
def test_the_guard_sheds_the_torque_that_a_starved_controller_cannot(name, share):
    hand = bad.Ignored(0.3, 0.4, 0.05 * np.eye(7)[0, : described(name).dof], moving=0.2)
    trial = tried(Setup(name, "known"), hand, bad.Starved(hand.end - 0.005, 0.5, share))
    assert abs(trial.cell.log[2][trial.cell.index(hand.end), 0]) > 10.0
    assert fastest_after(trial, hand.end) < 0.5


def test_a_loop_that_is_far_too_slow_stops_and_refuses_a_reset():
    cell = Cell(Setup("panda", "known"))
    cell.guard._timeout = np.inf
    cell.each_cycle.append(lambda: setattr(cell, "answers", cell.index(cell.time) % 40 == 0))
    cell.run(3.0)
    assert cell.faults == ["slow_loop"]
    assert np.abs(cell.log[1]).max() < 0.2
    with pytest.raises(RobotMechanicsError, match="too slow"):
        cell.controller.reset()


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_loud_noise_in_the_velocities_is_neither_a_delay_nor_a_frozen_encoder(name):
    class Loud(bad.Mishap):
        def begin(self, cell):
            cell.spoilers.append(lambda x: x + cell.rng.normal(0.0, [[0.0], [0.025]], x.shape))

    cell = tried(Setup(name, "known", noisy=False), Loud(0.0, 2.5), shift=SWING / 2).cell
    assert cell.faults == [] and cell.controller.cycle.w["softness"] > 0.5
    assert cell.arm.q - cell.robot.home == pytest.approx(SWING[: cell.robot.dof] / 2, abs=0.02)


def test_after_two_commands_have_crossed_the_next_is_near_both_however_late_its_state():
    cell = Cell(Setup("panda", "known"))
    cell.run(0.3)
    step = cell.controller.cycle["torque_rate"] * cell.period
    crossed = cell.command + np.outer([0.0, 1.9], step)
    cell.controller.take_over_from(crossed[1])
    assert cell.controller.update(cell.time) is None
    cell.run(cell.period)
    assert (np.abs(cell.command - crossed) <= step).all()


@pytest.mark.parametrize("law", ["computed_torque", "flatness"])
def test_the_guard_does_not_use_motor_states_that_have_ceased(law):
    setup = Setup("panda", "known", law=law, motors=True)
    trial = tried(setup, bad.MotorsCease(0.2), bad.Silent(2.5), shift=SWING / 2, speed=0.5)
    assert trial.cell.guard.mode == "holding"
    assert fastest_after(trial, 2.5) < 0.05


@on_every_arm
def test_a_restarted_controller_goes_on_from_the_guard_with_its_load(name, rotors):
    restart = bad.Silent(1.5, 1.0, restarts=True)
    trial = tried(Setup(name, rotors, hardware=False), bad.Load(0.2, mass=1.0), restart)
    # It speaks on its second state, which bears the first out.
    command = trial.cell.log[2][trial.cell.index(restart.end) :][:2]
    np.testing.assert_allclose(command[1], command[0], atol=1e-12)
    assert trial.cell.controller.mode == "holding"


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("kind", ["zeros", "garbage", "nan"])
def test_a_controller_that_wakes_to_bad_states_leaves_the_arm_with_the_guard(name, restarts, kind):
    away, spoiled = bad.Silent(0.9, 0.5, restarts=restarts), bad.BadStates(1.3, 0.6, kind)
    trial = tried(Setup(name, "known"), away, spoiled, shift=SWING, speed=1.0)
    assert fastest_after(trial, spoiled.start) < 0.1
    assert trial.cell.guard.mode == "watching"


def test_a_new_controller_says_why_it_leaves_the_arm_with_the_guard():
    cell = Cell(Setup())
    for mishap in (bad.Silent(0.2, 0.2, restarts=True), bad.BadStates(0.3, kind="zeros")):
        mishap.plan(cell)
    cell.run(0.6)
    assert "all zero" in cell.controller.reason


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("rotors", ["unknown", "absent"])
def test_one_move_tells_rotors_from_bare_links_and_a_long_rest_does_not_undo_that(name, rotors):
    cell = tried(Setup(name, rotors), shift=SWING / 2, speed=0.8).cell
    moved = cell.controller.cycle.w["gearing"]
    assert moved > 1.2 if rotors == "unknown" else moved < 0.4
    cell.run(10.0)
    assert cell.controller.cycle.w["gearing"] == pytest.approx(moved, abs=0.05)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("noisy", [False, True])
def test_the_last_joint_is_stiff_enough_without_rotor_data(name, noisy):
    last = described(name).dof - 1
    trial = tried(Setup(name, noisy=noisy), shift=0.1 * np.eye(7)[last], speed=0.2)
    assert trial.cell.arm.q[last] - trial.cell.robot.home[last] == pytest.approx(0.1, abs=0.015)
    assert "no rotor inertia" in " ".join(trial.cell.controller.warnings)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_the_guard_stops_a_last_joint_without_rotor_data(name):
    last, dies = described(name).dof - 1, bad.Silent(BEGINS + 0.9)
    trial = tried(Setup(name, hardware=True), dies, shift=1.0 * np.eye(7)[last], speed=1.0)
    q = trial.cell.log[0][trial.cell.index(dies.start) :, last]
    assert np.ptp(q) < 0.2


@on_every_arm
def test_a_load_that_was_just_taken_up_is_still_borne_without_states(name, rotors):
    lost = bad.BadStates(1.5, 0.6)
    trial = tried(Setup(name, rotors), bad.Load(0.3, mass=1.0), lost)
    assert tool_travel(trial, lost, trial.cell.log[0]) < 0.1


def test_changing_to_hand_guiding_ends_a_strain():
    guide = bad.NewLaw(0.6, law="gravity_compensation")
    cell = Cell(Setup("panda", "known"))
    strained = []
    cell.each_cycle.append(lambda: strained.append(bool(cell.controller.cycle.w["strained"])))
    bad.Ignored(0.3, 2.0, shift=0.06 * np.eye(7)[0], moving=0.2).plan(cell)
    guide.plan(cell)
    cell.run(3.0)
    assert strained[cell.index(guide.start)]
    assert cell.faults == []


def test_a_reset_vouches_for_a_position_that_has_jumped_and_stands_still():
    cell = Cell(Setup("ur5e", "known", noisy=False))
    cell.run(0.3)
    cell.arm.braked, cell.arm.v[:] = True, 0.0
    cell.arm.q[0] += 0.5
    cell.run(0.5)
    assert cell.faults == ["invalid_state"]
    cell.controller.reset()
    cell.arm.braked = False
    cell.run(0.5)
    assert cell.controller.mode == "holding"
    assert cell.arm.q[0] == pytest.approx(cell.robot.home[0] + 0.5, abs=0.01)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("queue_grows", [False, True])
def test_a_growing_queue_softens_the_gains_and_a_filtered_velocity_does_not(name, queue_grows):
    class Filtered(bad.Mishap):
        def begin(self, cell):
            v = np.zeros(cell.robot.dof)

            def spoil(state):
                v[:] += 0.25 * (state[1] - v)
                return np.array([state[0], v])

            cell.spoilers.append(spoil)

    mishaps = [Filtered(0.0, 1.6), *[bad.Late(0.5, 0.4)] * queue_grows]
    trial = tried(Setup(name, "known", delay=0), *mishaps, shift=SWING / 2, speed=0.6)
    assert ("softened" in " ".join(trial.cell.controller.warnings)) == queue_grows
    assert fastest_after(trial, 0.0) < 0.7


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_default_impedance_moves_a_wrist_without_rotor_data_and_a_hand_still_wins(name):
    last = described(name).dof - 1
    shift = 0.3 * np.where(np.arange(7) == last, 1.0, SWING)
    cell = tried(Setup(name, law="cartesian_impedance"), shift=shift, speed=0.6).cell
    assert cell.arm.q[last] - cell.robot.home[last] == pytest.approx(0.3, abs=0.08)
    cell.arm.pushed[last] = -4.0 - cell.arm.friction[last]
    cell.run(1.0)
    assert cell.arm.q[last] - cell.robot.home[last] < 0.15 and cell.faults == []


def cases(seeds, *marks):
    return [
        pytest.param(drawn, seed, marks=marks, id=f"{drawn.__name__}-{seed}")
        for drawn, some in seeds.items()
        for seed in some
    ]


@pytest.mark.parametrize(
    ("drawn", "seed"),
    [
        *cases(CURED),
        *cases({draw: range(20_000, 20_060)}),
        *cases(NOT_CURED, pytest.mark.xfail(strict=True, raises=AssertionError, reason="known")),
    ],
)
def test_the_campaign(drawn, seed):
    assert broken_rules(drawn(seed).run()) == []


def test_a_frozen_encoder_on_a_joint_that_stands_can_read_just_like_a_sound_one():
    """So no controller could meet the bound on travel there, and yet let a sound arm move."""
    frozen, sound = close_pair(7581), close_pair(7581)
    freeze = sound.mishaps.pop(0)
    logs = [each.run().cell.log[:, : each.cell.index(freeze.end)] for each in (frozen, sound)]
    np.testing.assert_array_equal(*logs)
    assert tool_travel(sound, freeze, sound.cell.log[0]) > 0.2


# Shifts that have met a false fault, and by when (s).
SHIFTS = {15: 9, 19: 60, 20: 15, 31: 36, 34: 23, 57: 19, 71: 2, 76: 56, 77: 25, 96: 12, 100: 3}
SHIFTS |= {53: 127, 116: 178, 118: 141, 132: 178, 384: 10, 416: 17, 514: 36, 546: 27, 179: 6}
SHIFTS |= {270: 15}


@pytest.mark.parametrize(("seed", "duration"), SHIFTS.items())
def test_ordinary_work_has_no_false_fault(seed, duration):
    assert Shift(seed).work(duration) == ""
