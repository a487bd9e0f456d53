"""Picking, carrying and placing, judged by MuJoCo's contacts and by where its box is."""

import re

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.collision import Box, CollisionScene, Cylinder, Sphere
from robot_mechanics.collision.srdf import group_states
from robot_mechanics.errors import DescriptionError
from robot_mechanics.ik import Goal
from robot_mechanics.model.outside import outside_joints
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.runtime import ArmController
from robot_mechanics.runtime.cell.endings import Status
from robot_mechanics.runtime.cell.layout import CellLayout
from robot_mechanics.runtime.payload import solid
from robot_mechanics.runtime.planning import MovePlanner, Request
from robot_mechanics.runtime.steps import Attach, Detach, Grasp, Gripper, Line, Release, ToJoints
from support import plants
from support.cell_work import (
    HAND,
    MASS,
    PICK,
    PICK_AND_PLACE,
    PLACE,
    above,
    borne,
    down,
    interrupted,
    picking_cell,
    untruths,
)
from support.contacts import Judge, geometry
from support.robots import random_configuration

TO_THE_BOX, LIFTED = PICK_AND_PLACE[:3], PICK_AND_PLACE[:5]


def done(cell, steps, **options):
    job = cell.run(steps, **options)
    assert job.status is Status.SUCCEEDED, job.message
    return cell


def test_a_box_is_carried_around_a_wall_and_put_down():
    cell = done(picking_cell(), PICK_AND_PLACE)
    assert cell.plant.object_poses["box"][:3, 3] == pytest.approx(PLACE, abs=3e-3)
    assert untruths(cell) == [] and cell.q == pytest.approx(HAND.home, abs=1e-3)
    assert HAND.payload is None and HAND.internals.tree.bodies["mass"][-1] < 2.0


@pytest.mark.parametrize(
    ("steps", "status", "words"),
    [
        (PICK_AND_PLACE[1:3], Status.COLLISION, "finger' would collide with 'box'"),
        ((*PICK_AND_PLACE[:2], Grasp("box")), Status.INVALID_GOAL, "would not touch 'box'"),
        ((*TO_THE_BOX, Line(down(0.5, -0.24, 0.02)), Grasp("box")), Status.INVALID_GOAL, "centre"),
        ((*TO_THE_BOX, Gripper(0.0)), Status.COLLISION, "box"),
        ((*TO_THE_BOX, Grasp("box", 0.08)), Status.INVALID_GOAL, "outside the limits"),
        ((*TO_THE_BOX, Release("box", 0.04)), Status.INVALID_GOAL, "attached object 'box'"),
        ((*LIFTED, Gripper(0.04)), Status.INVALID_GOAL, "holds 'box'"),
        ((*LIFTED, Release("box", 0.01)), Status.INVALID_GOAL, "still hold"),
        ((*LIFTED, Line(down(0.5, -0.25, 0.012))), Status.COLLISION, "'box' would .* 'table'"),
        ((*PICK_AND_PLACE[:4], Line(down(0.55, -0.25, 0.02))), Status.COLLISION, "'table'"),
        # The hand would pass over the wall, but not the box.
        (
            (*LIFTED, Line(down(0.5, -0.25, 0.266)), Line(down(0.5, 0.25, 0.266))),
            Status.COLLISION,
            "'box' would collide with 'wall'",
        ),
    ],
)
def test_nothing_moves_if_the_last_step_is_not_possible(steps, status, words):
    cell = picking_cell()
    job = cell.run(steps)
    assert (job.status, job.step, job.steps_done) == (status, len(steps), 0), job.message
    assert re.search(f"^step {len(steps)} of {len(steps)} .*{words}", job.message), job.message
    assert not job.has_moved and cell.plant.gripper.position < 1e-4 and not cell.scene.attached


@pytest.mark.once
@pytest.mark.parametrize(
    ("how", "step", "delay"),
    [
        ("cancel", 4, 0.2),
        ("stop", 4, 0.2),
        ("stop", 6, 0.4),
        ("cancel", 7, 0.2),
        ("cancel", 8, 0.1),
    ],
)
def test_after_an_interruption_the_scene_is_true_and_the_work_can_go_on(how, step, delay):
    cell, job, wrong = interrupted(how, step, delay)
    assert wrong == [] and job.status is not Status.SUCCEEDED
    cell.arm.reset()
    assert untruths(done(cell, PICK_AND_PLACE[job.steps_done :])) == []
    assert cell.plant.object_poses["box"][:3, 3] == pytest.approx(PLACE, abs=3e-3)


@pytest.mark.once
def test_a_grasp_that_closes_on_nothing_attaches_nothing():
    cell = picking_cell(box_is_there=False)
    job = cell.run(PICK_AND_PLACE)
    assert (job.status, job.step) == (Status.GRIPPER_FAILED, 4) and "on nothing" in job.message
    assert untruths(cell) == []
    done(cell, [Gripper(0.04), Line(above(PICK))])


@pytest.mark.once
def test_a_grasp_that_meets_something_wider_attaches_nothing():
    cell = picking_cell(box_is_there=False)
    other = cell.scene.copy()
    other.add("box", Box([0.04, 0.07, 0.04]), from_xyz_rpy(PICK), mass=MASS)
    cell.plant.set_obstacles(other.obstacles)
    job = cell.run(PICK_AND_PLACE)
    assert (job.status, job.step) == (Status.GRIPPER_FAILED, 4) and "stopped at 0.03" in job.message
    assert not cell.scene.attached


@pytest.mark.once
@pytest.mark.parametrize("opened", [False, True])
def test_an_object_that_is_lost_on_the_way_ends_the_work(opened):
    cell = done(picking_cell(), LIFTED)
    job = cell.start([Line(down(0.5, -0.25, 0.3), tool_speed=0.05), ToJoints("home")])
    cell.advance(0.5)
    cell.plant.gripper.command(0.04) if opened else cell.plant.set_obstacles({})
    cell.finish()
    cell.advance(0.5)
    assert (job.status, job.step) == (Status.GRIPPER_FAILED, 1) and "'box'" in job.message
    assert not cell.scene.attached and borne(cell) == 0.0
    assert ("box" in cell.scene.obstacles) == opened and np.abs(cell.plant.v).max() < 0.01


def test_a_free_move_goes_around_what_comes_into_its_way():
    cell = done(picking_cell(), LIFTED)
    job = cell.start([ToJoints("home"), *PICK_AND_PLACE[5:]], speed_scale=0.5)
    cell.finish(until=lambda: job.step == 2 and job.run)
    scene = cell.scene.copy()
    scene.add(
        "lamp",
        Sphere(0.03),
        HAND.fk(job.run.trajectory.sample(job.run.trajectory.duration * 0.55)[0]),
    )
    cell.station.layout = cell.station.layout.with_scene(scene)
    cell.plant.set_obstacles({**scene.obstacles, "box": scene._carried["box"].obstacle})
    cell.finish()
    assert job.status is Status.SUCCEEDED, job.message
    assert untruths(cell) == []


@pytest.mark.once
def test_a_free_move_lifts_an_object_that_is_gripped_a_little_off_centre():
    steps = [*TO_THE_BOX, Line(down(0.5, -0.248, 0.02)), Grasp("box"), ToJoints("home")]
    assert untruths(done(picking_cell(), steps)) == []


@pytest.mark.once
def test_a_single_move_lifts_and_heeds_what_is_carried():
    cell = done(picking_cell(), PICK_AND_PLACE[:4])
    ends = []
    for y in (-0.25, 0.25):
        ends.append(cell.start_move(Request([Goal(down(0.5, y, 0.266))], straight_line=True)))
        cell.finish()
    assert [each.status for each in ends] == [Status.SUCCEEDED, Status.COLLISION]
    assert "'box' would collide with 'wall'" in ends[1].message


def test_attaching_needs_no_gripper_and_streams_keep_the_object_clear():
    cell = picking_cell()
    scene = cell.scene.copy()
    scene.add("rod", Cylinder(0.01, 0.2), HAND.fk(HAND.home) @ from_xyz_rpy([0, 0, 0.12]))
    cell.station.layout = cell.station.layout.with_scene(scene)
    done(cell, [Attach("rod")])
    for _ in range(150):
        cell.arm.target_twist([0, 0, -0.2, 0, 0, 0])
        cell.advance(0.02)
    done(cell, [Detach("rod")])
    assert cell.scene.obstacles["rod"].pose[2, 3] - 0.1 == pytest.approx(0.02, abs=3e-3)


@pytest.mark.parametrize("law", ["computed_torque", "cartesian_impedance"])
@pytest.mark.parametrize("adds_gravity", [False, True])
def test_a_payload_fades_in_and_is_then_borne(law, adds_gravity):
    plant = plants.MujocoPlant(HAND, payload=(1.0, (0, 0.02, 0)), adds_gravity=adds_gravity)
    arm = ArmController(HAND, robot_adds_gravity=adds_gravity, robot_adds_friction=False, law=law)
    commands = []
    for k in range(2200):
        if k in (700, 800):  # the second while the first is fading in
            arm.set_payload(1.0 if k == 800 else 2.0, (0, 0.02, 0))
        commands.append(arm.step(plant.time, plant.q, plant.v))
        plant.step(commands[-1])
    assert np.abs(np.diff(commands[690:], axis=0)).max() < 0.06  # At once it would be 9 N m.
    assert HAND.fk(plant.q)[:3, 3] == pytest.approx(HAND.fk(HAND.home)[:3, 3], abs=1e-4)
    assert HAND.payload is None and not arm.fault


@pytest.mark.parametrize("shape", [Box([0.1, 0.2, 0.3]), Sphere(0.1), Cylinder(0.05, 0.3)])
def test_an_objects_inertia_is_that_of_a_solid(shape):
    pose, made = from_xyz_rpy([0.1, 0.2, 0.3], [0.4, 0.5, 0.6]), geometry(shape)
    inertial, R = solid(shape, 2.0, pose), pose[:3, :3]
    expected = 2.0 * made.computeMomentofInertia() / made.computeVolume()
    assert inertial.inertia == pytest.approx(R @ expected @ R.T) and inertial.com == pytest.approx(
        pose[:3, 3]
    )


@pytest.mark.once
def test_plans_are_timed_for_what_is_carried():
    cell = done(picking_cell(), PICK_AND_PLACE[:4])
    loaded = HAND.copy()
    loaded.set_payload(MASS)
    planned = cell.station.layout.whole.robot.gravity_torque(HAND.home)
    assert planned == pytest.approx(loaded.gravity_torque(HAND.home), abs=5e-3)


RAIL = """<link name="floor"/><link name="post">
<collision><geometry><sphere radius="0.2"/></geometry></collision></link>
<joint name="fix" type="fixed"><parent link="floor"/><child link="post"/>
<origin xyz="1.1 0 0.5"/></joint><joint name="rail" type="prismatic"><parent link="floor"/>
<child link="panda_link0"/><limit lower="0" upper="1" velocity="1" effort="1"/></joint></robot>"""


def test_outside_joints_count_where_they_are_measured():
    urdf, measured = HAND.urdf.replace("</robot>", RAIL), {"rail": 0.4, "panda_finger_joint1": 0.04}
    robot, there = (Robot.from_urdf(urdf, base="panda_link0", locked=x) for x in ({}, measured))
    assert {joint.name for joint in outside_joints(robot)} == measured.keys()
    scene, truth = CollisionScene(robot), CollisionScene(there)
    for each in (scene, truth):
        each.add("pea", Sphere(0.005), robot.fk(robot.home) @ from_xyz_rpy([0, 0.05, 0]))
    moved = CellLayout(MovePlanner(robot, scene)).with_outside(measured).whole.scene
    judge = Judge(truth)
    rows = np.vstack([robot.home, random_configuration(robot, np.random.default_rng(0), 100)])
    pairs = [moved.colliding_pair(q) for q in rows]
    assert [x is None for x in pairs] == [judge.first_collision(q[None]) is None for q in rows]
    assert "pea" in pairs[0] and scene.colliding_pair(robot.home) is None
    assert any(pair and "post" in pair for pair in pairs)


def test_an_srdf_names_postures():
    def states(value):
        return f"""<robot name="panda">
        <group_state name="open" group="hand">
          <joint name="panda_finger_joint1" value="0.04"/></group_state>
        <group_state name="aside" group="a">
          <joint name="panda_joint1" value="{value}"/></group_state>
        <group_state name="aside" group="b"><joint name="panda_joint7" value="0"/></group_state>
        </robot>"""

    postures = group_states(states(" -0.5"), HAND)
    assert postures == {"aside": {"panda_joint1": -0.5, "panda_joint7": 0.0}}
    cell = done(picking_cell(), [ToJoints("aside")], postures=postures)
    assert cell.q == pytest.approx([-0.5, *HAND.home[1:6], 0.0], abs=2e-3)
    with pytest.raises(DescriptionError, match="panda_joint1 in 'aside'"):
        group_states(states("nan"), HAND)
