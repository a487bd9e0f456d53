"""The built-in plant against closed forms, a stiff ODE solver and MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from robot_mechanics import Robot
from robot_mechanics.dynamics import kinetic_energy, potential_energy
from robot_mechanics.errors import DescriptionError, InputError
from robot_mechanics.simulation import BuiltinPlant, Plane, SimulationError
from support.plants import MujocoPlant
from support.robots import random_robot

G = 9.81


def gantry(axes=("1 0 0", "0 1 0", "0 0 1"), dynamics="", effort=1000):
    """Sliders that carry a point of 2 kg, and weigh next to nothing themselves."""
    parts = ['<link name="l0"/>']
    for i, axis in enumerate(axes, 1):
        parts.append(
            f'<link name="l{i}"><inertial><mass value="{2 if i == len(axes) else 1e-9}"/>'
            '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="j{i}" type="prismatic"><parent link="l{i - 1}"/><child link="l{i}"/>'
            f'<axis xyz="{axis}"/><dynamics {dynamics}/>'
            f'<limit lower="-1" upper="1" velocity="9" effort="{effort}"/></joint>'
        )
    return Robot.from_urdf(f'<robot name="gantry">{"".join(parts)}</robot>', tip=f"l{len(axes)}")


def hold(plant, tau, seconds):
    for _ in range(round(seconds / plant.dt)):
        plant.step(tau)
    return plant


def test_a_falling_mass_follows_its_parabola_and_stops_dead_at_the_limit():
    plant = hold(BuiltinPlant(gantry(["0 0 1"])), [0.0], 0.4)
    assert (plant.time, plant.q[0], plant.v[0]) == pytest.approx((0.4, -G * 0.08, -G * 0.4))
    heights = [hold(plant, [0.0], 1e-3).q[0] for _ in range(200)]
    assert min(heights) >= -1 - 1e-12 and np.diff(heights).max() <= 1e-12
    assert (plant.q[0], plant.v[0]) == pytest.approx((-1, 0), abs=1e-12)
    assert hold(plant, [2 * G + 2], 0.1).v[0] == pytest.approx(0.1)


def test_a_joint_past_its_limit_goes_no_farther_and_can_return():
    plant = hold(BuiltinPlant(gantry(["0 0 1"]), [-1.05]), [0.0], 0.1)
    assert plant.q[0] == pytest.approx(-1.05)
    assert hold(plant, [2 * G + 2], 0.5).q[0] == pytest.approx(-1.05 + 0.125)


def test_effort_is_limited():
    plant = hold(BuiltinPlant(gantry(["1 0 0"], effort=4)), [100.0], 0.1)
    assert (plant.torque[0], plant.v[0]) == pytest.approx((4, 0.2))


def test_a_stop_acts_only_on_its_own_joint():
    robot = Robot.bundled("ur5e", gravity=[0, 0, 0])
    q0, v0 = robot.home, np.array([0, 0, 2.0, 0, 0, 0])
    q0[2] = robot.limits.upper[2] - 1e-5
    plant = hold(BuiltinPlant(robot, q0, 1e-5, v0=v0), np.zeros(6), 1e-5)
    impulse = robot.mass_matrix(q0) @ (plant.v - v0)
    assert plant.v[2] < 1e-6 and impulse[2] < -0.1
    assert np.abs(np.delete(impulse, 2)).max() < 1e-3 * -impulse[2]


@pytest.mark.parametrize("seed", range(3))
def test_the_error_falls_with_the_square_of_the_step(seed):
    robot = random_robot(seed, 7)
    friction = {"smoothing_velocity": 0.3, "stiction": 0.8, "stribeck_velocity": 0.4}
    robot = robot.with_actuators(
        replace(robot.actuators, velocity_shift=0.05, offset=0.1, **friction)
    )
    rng = np.random.default_rng(seed)
    tau = robot.gravity_torque(robot.home) + rng.normal(0, 0.5, robot.dof)
    v0 = rng.normal(0, 0.5, robot.dof)

    def rates(_, x):
        q, v = np.split(x, 2)
        return np.r_[v, robot.forward_dynamics(q, v, tau - robot.friction_torque(v))]

    exact = solve_ivp(rates, (0, 0.2), np.r_[robot.home, v0], rtol=1e-11, atol=1e-12).y[:, -1]
    ends = [hold(BuiltinPlant(robot, dt=dt, v0=v0), tau, 0.2) for dt in (2e-3, 1e-3)]
    coarse, fine = (np.abs(np.r_[end.q, end.v] - exact).max() for end in ends)
    assert fine < 1e-4 and 3.5 < coarse / fine < 4.5


def test_energy_is_kept_without_friction():
    robot = Robot.bundled("ur5e", locked={"elbow_joint": 1.0})
    plant = BuiltinPlant(robot, [0.3, -0.5, 0.2, 0.4, 0.0])
    start = potential_energy(robot, plant.q)
    hold(plant, np.zeros(5), 0.5)
    kinetic = kinetic_energy(robot, plant.q, plant.v)
    assert kinetic > 20
    assert kinetic + potential_energy(robot, plant.q) == pytest.approx(start, abs=1e-4 * kinetic)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_it_agrees_with_mujoco_through_a_push_and_a_change_of_payload(name):
    robot = Robot.bundled(name)
    ends = []
    for kind in (BuiltinPlant, MujocoPlant):
        plant, tau = kind(robot), robot.gravity_torque(robot.home)
        plant.set_wrench([3, -2, 5, 0.01, 0.02, -0.01])
        plant.set_wrench([0, 4, 0, 0, 0, 0], robot.link_names[4])
        hold(plant, tau, 0.1)
        plant.set_payload(1.0, [0.01, 0.02, 0.05], [0.002, 0.003, 0.004])
        ends.append(hold(plant, tau, 0.1).q)
    assert np.abs(ends[0] - robot.home).max() > 0.05
    assert np.abs(ends[0] - ends[1]).max() < 2e-4
    assert robot.payload is None


@pytest.mark.parametrize("width", [1e-3, 1e-9])
def test_steep_friction_stops_a_slide_where_coulomb_says_and_does_not_chatter(width):
    robot = gantry(["1 0 0"], f'friction="4" smoothing_velocity="{width}"')
    plant = hold(BuiltinPlant(robot, v0=[1.0]), [0.0], 0.55)
    assert plant.q[0] == pytest.approx(1 / (2 * 2), abs=1e-5)
    assert max(abs(hold(plant, [0.0], 1e-3).v[0]) for _ in range(4)) < 1e-9
    assert hold(plant, [3.0], 0.1).v[0] == pytest.approx(width * np.arctanh(0.75), abs=1e-9)


@pytest.mark.parametrize(("friction", "sliding"), [(0.0, 1.0), (0.3, 0.48038), (0.7, 0.0)])
def test_a_ball_on_a_slope_of_thirty_degrees(friction, sliding):
    normal = np.array([0.3, 0.4, np.sqrt(0.75)])
    plant = BuiltinPlant(gantry())
    plant.set_plane(Plane(-0.05 * normal, 3 * normal, friction, radius=0.05))
    hold(plant, np.zeros(3), 0.3)
    downhill = (normal[2] * normal - [0, 0, 1]) / 0.5
    assert plant.v == pytest.approx(sliding * 0.5 * G * 0.3 * downhill, abs=1e-4)
    assert plant.q @ normal == pytest.approx(0, abs=1e-9)
    assert plant.contact_force @ normal == pytest.approx(2 * G * normal[2])


def test_a_plane_only_pushes_and_never_throws():
    plant = BuiltinPlant(gantry())
    plant.set_plane(Plane([0, 0, 0.01], [0, 0, 1]))
    assert max(hold(plant, np.zeros(3), 1e-3).v[2] for _ in range(400)) < 0.051
    assert plant.q[2] == pytest.approx(0.01)
    hold(plant, [0, 0, 2 * G + 2], 0.1)
    assert plant.v[2] == pytest.approx(0.1) and not plant.contact_force.any()
    plant.set_plane(None)
    assert hold(plant, np.zeros(3), 0.2).q[2] < -0.1


def test_an_arm_presses_on_a_plane_as_it_does_in_mujoco():
    robot = Robot.bundled("panda")
    height = robot.fk(robot.home)[2, 3] - 0.01
    plants = BuiltinPlant(robot), MujocoPlant(robot)
    for plant in plants:
        plant.set_plane(Plane([0, 0, height], [0, 0, 1], 0.5))
        for _ in range(700):
            push = robot.jacobian(plant.q)[:3].T @ [3, 0, -20]
            damping = 20 * robot.mass_matrix(plant.q) @ plant.v
            plant.step(robot.gravity_torque(plant.q) + push - damping)
        assert plant.contact_force == pytest.approx([-3, 0, 20], abs=0.1)
    assert robot.fk(plants[0].q)[2, 3] == pytest.approx(height, abs=1e-8)
    assert robot.fk(plants[0].q)[:3, 3] == pytest.approx(robot.fk(plants[1].q)[:3, 3], abs=5e-4)


def test_drives_that_add_gravity_and_friction_know_nothing_of_an_untold_load():
    robot = gantry(["0 0 1"], 'friction="3" damping="2"')
    plant = BuiltinPlant(robot, v0=[0.5], adds_gravity=True, adds_friction=True)
    assert hold(plant, [0.0], 0.1).v[0] == pytest.approx(0.5)
    assert plant.torque[0] == pytest.approx(2 * G + 3 + 1)
    plant.set_payload(2.0)
    assert hold(plant, [0.0], 0.05).v[0] == pytest.approx(0.5 - 0.05 * G / 2, abs=1e-3)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda robot: BuiltinPlant(robot, [0, 45, 0]), "'j2' at 45"),
        (lambda robot: BuiltinPlant(robot, [0, 0]), "start posture must hold 3"),
        (lambda robot: BuiltinPlant(robot, dt=0), "dt"),
        (lambda robot: BuiltinPlant(robot).step([0, np.nan, 0]), r"tau\[1\]"),
        (lambda robot: BuiltinPlant(robot).set_wrench(np.ones(6), "hand"), "hand.*l3"),
        (lambda robot: BuiltinPlant(robot).set_plane(Plane([0] * 3, [1] * 3, frames="x")), "'x'"),
        (lambda robot: Plane([0, 0, 0], [0, 0, 0]), "normal is zero"),
        (lambda robot: Plane([0, 0, 0], [0, 0, 1], friction=-1), "friction"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(gantry())


def test_a_singular_mass_matrix_is_refused_at_once():
    rows = [{"a": 0.5, "mass": 1}, {"a": 0.0, "mass": 1}]
    with pytest.raises(DescriptionError, match="singular"):
        BuiltinPlant(Robot.from_dh(rows, convention="standard", angles="radians"))


def test_a_runaway_is_an_error_and_not_a_nan():
    robot = Robot.from_dh([{"a": 0.1, "mass": 1}], convention="standard", angles="radians")
    with pytest.raises(SimulationError, match=f"ran away.*{robot.joint_names[0]}"):
        hold(BuiltinPlant(robot), [1000.0], 1.0)
