"""Planned lines, arcs, waypoints and blends, against their closed forms."""

from threading import Event

import numpy as np
import pytest

from robot_mechanics import InputError, Robot, simulation
from robot_mechanics.collision import Box, CollisionScene, Sphere
from robot_mechanics.ik import IKSolver
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.runtime.cell.endings import EndedError, Status
from robot_mechanics.runtime.cell.groups import group_of
from robot_mechanics.runtime.cell.layout import CellLayout
from robot_mechanics.runtime.cell.stages import Program, plan_stages
from robot_mechanics.runtime.planning import MovePlanner
from robot_mechanics.runtime.steps import Arc, Grasp, Line, ToJoints, ToPose, Waypoints
from support.cell_work import STIFF_BUT_FOR_Z, down, pressed_circle
from support.contacts import Judge, densely_in_time
from support.workcell import Workcell

PANDA = Robot.bundled("panda")
EMPTY = CollisionScene(PANDA)
START = np.array([0.45, 0.0, 0.3])
Q = IKSolver(PANDA, position_tolerance=1e-8).solve(down(*START), PANDA.home).q
LIMITS = {"acceleration_limit": 10.0, "torque_rate_limit": 800.0}


def at(x=0.0, y=0.0, z=0.0):
    return down(*START + [x, y, z])


def planned(*steps, scene=EMPTY, timing="time_optimal", speed_scale=1.0):
    layout = CellLayout(MovePlanner(PANDA, scene, {"timeout": 60.0}, timing, LIMITS, 0.01))
    return plan_stages(Program(steps, speed_scale), 0, layout, group_of(PANDA, ""), Q, Event())


def tool_motion(stage):
    """The tool's offsets from START, and its speeds. No joint may pass a limit."""
    trajectory = stage.plan.trajectory
    rows = trajectory.sample(np.linspace(0.0, trajectory.duration, 1500))
    assert (
        np.abs(rows[:, 1:]).max(axis=0) <= 1.01 * np.array([PANDA.limits.velocity, [10] * 7])
    ).all()
    points = np.array([PANDA.fk(q)[:3, 3] for q in rows[:, 0]]) - START
    return points, np.linalg.norm(np.gradient(points, trajectory.duration / 1499, axis=0), axis=1)


@pytest.mark.parametrize("speed", [0.005, 0.05, 0.2])
@pytest.mark.parametrize("speed_scale", [1.0, 0.6])
def test_a_line_is_straight_and_keeps_its_speed(speed, speed_scale):
    (stage,) = planned(Line(at(y=0.25), tool_speed=speed), speed_scale=speed_scale)
    points, speeds = tool_motion(stage)
    assert np.abs(points[:, [0, 2]]).max() < 1e-5 and not stage.plan.caveat
    assert speeds[np.abs(points[:, 1] - 0.125) < 0.08] == pytest.approx(speed, rel=0.005)
    assert speeds.max() < 1.01 * speed


@pytest.mark.parametrize(("angle", "turns"), [(None, 0.75), (4 * np.pi, 2.0)])
def test_an_arc_keeps_to_its_circle_and_turns_the_tool(angle, turns):
    end = at(x=-0.05, z=-0.05) @ from_xyz_rpy(rpy=[0, 0, 0.5])
    (stage,) = planned(Arc(at(x=-0.1), end, angle, tool_speed=0.1))
    points, speeds = tool_motion(stage)
    around = points[:, 0] + 0.05 + 1j * points[:, 2]
    assert np.abs(np.abs(around) - 0.05).max() < 5e-5 and np.abs(points[:, 1]).max() < 1e-5
    assert np.unwrap(np.angle(around))[-1] == pytest.approx(2 * np.pi * turns, abs=1e-4)
    assert speeds[150:-150] == pytest.approx(0.1, rel=0.005)
    assert PANDA.fk(stage.plan.q)[:3, :3] == pytest.approx(end[:3, :3], abs=1e-6)


def test_waypoints_are_passed_without_a_stop():
    offsets = [(0.05, 0.05, 0), (0, 0.1, 0.05), (0, 0.1, 0.05), (-0.05, 0.2, 0)]
    (stage,) = planned(Waypoints([at(*each) for each in offsets], tool_speed=0.05))
    points, speeds = tool_motion(stage)
    assert max(np.linalg.norm(points - each, axis=1).min() for each in offsets) < 2e-4
    assert speeds[100:-100] == pytest.approx(0.05, rel=0.01)


def test_a_blend_cuts_the_corner_within_its_radius_and_each_line_has_its_speed():
    legs = Line(at(y=0.2), blend=0.03, tool_speed=0.1), Line(at(0.15, 0.2), tool_speed=0.04)
    (stage,) = planned(*legs)
    points, speeds = tool_motion(stage)
    from_corner = np.linalg.norm(points - [0, 0.2, 0], axis=1)
    assert from_corner.min() == pytest.approx(0.03 * np.sqrt(2) / 4, rel=0.05)  # a parabola's
    off = np.minimum(np.abs(points[:, 0]), np.abs(points[:, 1] - 0.2))
    assert off[from_corner > 0.031].max() < 5e-5 and speeds[100:-100].min() > 0.039
    assert speeds[np.abs(points[:, 1] - 0.08) < 0.05] == pytest.approx(0.1, rel=0.01)
    assert speeds[np.abs(points[:, 0] - 0.07) < 0.05] == pytest.approx(0.04, rel=0.01)
    assert len(planned(Line(at(y=0.2)), legs[1])) == 2


def test_a_free_move_blends_into_a_line_that_stays_straight():
    steps = ToPose(at(y=0.3), blend=0.04), Line(at(y=0.3, z=-0.15), blend=0.02), ToJoints("home")
    (stage,) = planned(*steps)
    points, speeds = tool_motion(stage)
    times = np.linspace(0.0, stage.ends[-1], len(points))
    descent = (np.abs(points[:, 2] + 0.085) < 0.04) & (times < stage.ends[1])
    assert descent.any() and np.abs(points[descent, :2] - [0, 0.3]).max() < 5e-5
    assert speeds[np.abs(times - stage.ends[0]) < 0.1].min() > 0.05
    assert stage.plan.q == pytest.approx(PANDA.home)


def test_a_blend_that_would_collide_becomes_a_stop():
    scene = EMPTY.copy()
    scene.add("post", Sphere(0.01), at(0.06, 0.14, 0.02))
    stages = planned(Line(at(y=0.2), blend=0.2), Line(at(0.2, 0.2)), scene=scene)
    assert len(stages) == 2 and "no room for its blend" in stages[0].plan.caveat
    for stage in stages:
        assert Judge(scene).first_collision(densely_in_time(stage.plan.trajectory)) is None


def test_a_speed_that_the_limits_forbid_is_reported():
    (stage,) = planned(Line(at(y=0.1), tool_speed=3.0))
    assert f"only {tool_motion(stage)[1].max():.2f}"[:-1] in stage.plan.caveat


def test_smooth_timing_keeps_below_the_tool_speed():
    (stage,) = planned(Line(at(y=0.2), tool_speed=0.1), timing="smooth")
    assert tool_motion(stage)[1].max() == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [
        (Line(at(x=1.0)), Status.SINGULAR, "followed for"),
        (Arc(at(x=0.6), at(0.3, 0.3)), Status.SINGULAR, "followed for"),
        (Arc(at(x=0.1), at(x=0.2)), Status.INVALID_GOAL, "one line"),
        (Line(at(z=-0.28)), Status.COLLISION, "table"),
        (Waypoints([at(y=0.1), at(z=-0.28)]), Status.COLLISION, "table"),
        (ToPose(at(x=2.0)), Status.UNREACHABLE, "out of reach"),
        (ToJoints({"panda_joint4": 1.0}), Status.JOINT_LIMITS, "panda_joint4"),
        (ToJoints({"knee": 1.0}), Status.INVALID_GOAL, "unknown joint 'knee'"),
        (ToJoints([0.0, 0.0]), Status.INVALID_GOAL, "2 positions"),
        (ToJoints("bed"), Status.INVALID_GOAL, "choose from: home"),
        (Grasp("cup"), Status.INVALID_GOAL, "choose from: table"),
    ],
)
def test_a_step_that_is_not_possible_is_named(step, status, words):
    scene = EMPTY.copy()
    scene.add("table", Box([0.4, 0.4, 0.1]), at(z=-0.3))
    with pytest.raises(EndedError, match=words) as refusal:
        planned(ToJoints(Q), step, ToJoints("home"), scene=scene)
    assert (refusal.value.status, refusal.value.step) == (status, 1)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Line(np.zeros((4, 4))), "pose"),
        (lambda: Line(at(), tool_speed=0), "tool_speed"),
        (lambda: Line(at(), force=[1, 2]), "force"),
        (lambda: ToPose(at(), blend=-1), "blend"),
        (lambda: ToJoints([np.nan]), "joints"),
        (lambda: ToJoints("home", speed_scale=2), "speed_scale"),
        (lambda: Arc([0, 0, 0], at(), angle=360), "turns"),
        (lambda: Waypoints([]), "poses"),
        (lambda: Grasp(""), "name"),
    ],
)
def test_a_bad_step_cannot_be_made(make, words):
    with pytest.raises(InputError, match=words):
        make()


@pytest.mark.once
@pytest.mark.parametrize(
    "options",
    [{"friction": 0.0}, {"friction": 0.3, "plane_error": 1e-3, "engine": simulation.BuiltinPlant}],
)
def test_a_circle_is_pressed_at_its_speed(options):
    errors = pressed_circle(speed=0.1, **options)
    assert errors.speed < 0.02 and errors.force < 0.5 and errors.path < 5e-4


def test_a_force_needs_a_compliant_law_and_something_to_press_on():
    cell = Workcell(EMPTY, simulation.MujocoPlant(PANDA, Q))
    job = cell.run([Line(at(z=-0.02)), Line(at(0, 0.1, -0.02), force=10)])
    assert (job.status, job.step, job.has_moved) == (Status.NOT_READY, 2, False)
    assert "cartesian_impedance" in job.message
    cell.arm.configure(
        law="cartesian_impedance", **{"cartesian_impedance.stiffness": STIFF_BUT_FOR_Z}
    )
    heights = []
    cell.each_step = lambda: heights.append(PANDA.fk(cell.q)[2, 3] - START[2])
    job = cell.run([Line(at(y=0.1), force=10)])
    cell.advance(1.0)
    assert job.status is Status.NOT_ARRIVED and "nothing bears" in job.message
    assert min(heights) > -0.025 and abs(heights[-1]) < 2e-3
