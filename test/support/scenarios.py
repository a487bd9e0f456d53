"""The runs against MuJoCo that both the control tests and the control benchmark judge."""

import numpy as np
from scipy.spatial.transform import Rotation

from robot_mechanics.control import ComputedTorque, JointReference, ToolReference
from robot_mechanics.motion import Trajectory
from robot_mechanics.simulation import Plane, Sensors, simulate
from support.plants import MujocoPlant

COM = np.array([0.02, -0.03, 0.08])
INERTIA = np.array([[0.010, 0.001, 0.0], [0.001, 0.012, -0.002], [0.0, -0.002, 0.008]])
PAYLOAD = (2.0, COM, INERTIA)
STIFFNESS = np.array([400.0, 800.0, 1200.0, 10.0, 15.0, 20.0])
WRENCH = np.array([10.0, -15.0, 20.0, 0.3, 0.4, -0.5])
NOISY = Sensors(position_noise=1e-4, velocity_noise=5e-3)


def waves(robot, size=0.3):
    """A motion that starts at rest at home, with another frequency in each joint."""
    home, rates = robot.home, np.linspace(1.5, 4.0, robot.dof)

    def rows(time):
        sine, cosine = np.sin(rates * time), np.cos(rates * time)
        return np.array([home + size * (1 - cosine), size * rates * sine, size * rates**2 * cosine])

    return lambda time: JointReference(*rows(time), preview=lambda ahead: rows(time + ahead))


def hold(law, plant, seconds, reference=None):
    """Run `law` on one reference, by default its robot's home."""
    reference = reference or JointReference.hold(law.robot.home)
    for _ in range(round(seconds / plant.dt)):
        plant.step(law.step(plant.q, plant.v, reference, plant.dt))


def circle(law, swing, seconds=4.0):
    """Draw a circle of radius 10 cm every 4 s while the posture swings the first and third joint.

    Returns the largest position error and the joint positions.
    """
    robot, rate = law.robot, np.pi / 2
    plant, start, errors, path = MujocoPlant(robot), robot.fk(robot.home), [], []
    direction = swing * np.r_[1.0, 0.0, -1.0, np.zeros(robot.dof - 3)]
    for time in np.arange(0.0, seconds, plant.dt):
        # The angle starts from rest.
        fade = np.exp(-5.0 * time)
        angle, speed, gain = rate * np.array([time - (1 - fade) / 5.0, 1 - fade, 5.0 * fade])
        radial = np.array([np.cos(angle), np.sin(angle), 0, 0, 0, 0])
        tangent = np.array([-np.sin(angle), np.cos(angle), 0, 0, 0, 0])
        pose = start.copy()
        pose[:3, 3] += 0.1 * ([1, 0, 0] - radial[:3])
        sine, cosine = np.sin(2 * angle), np.cos(2 * angle)
        posture = JointReference(
            robot.home + direction * sine,
            direction * 2 * speed * cosine,
            direction * (2 * gain * cosine - 4 * speed**2 * sine),
        )
        rates = -0.1 * speed * tangent, 0.1 * (speed**2 * radial - gain * tangent)
        errors.append(np.linalg.norm(robot.fk(plant.q)[:3, 3] - pose[:3, 3]))
        path.append(plant.q)
        plant.step(law.step(plant.q, plant.v, ToolReference(pose, *rates, posture), plant.dt))
    return max(errors), np.array(path)


def deflection(law, wrench, seconds=4.0):
    """The tool's shift and rotation vector under a steady wrench."""
    robot = law.robot
    plant, start = MujocoPlant(robot), robot.fk(robot.home)
    plant.set_wrench(wrench)
    hold(law, plant, seconds)
    end = robot.fk(plant.q)
    turn = Rotation.from_matrix(end[:3, :3] @ start[:3, :3].T).as_rotvec()
    return np.r_[(end - start)[:3, 3], turn]


def press(law, plant, seconds=1.5):
    """Aim 3 cm down, at a plane 1 cm down. Returns the plane's normal force at each step."""
    start, forces = law.robot.fk(law.robot.home), []
    plant.set_plane(Plane(start[:3, 3] - [0, 0, 0.01], [0, 0, 1], friction=0.3))
    for time in np.arange(0.0, seconds, plant.dt):
        pose = start.copy()
        pose[2, 3] -= min(0.1 * time, 0.03)
        reference = ToolReference(pose, posture=JointReference.hold(law.robot.home))
        plant.step(law.step(plant.q, plant.v, reference, plant.dt))
        forces.append(plant.contact_force[2])
    return np.array(forces)


def saturating_move(robot):
    """A brisk move after 0.4 s at rest, and limits that leave it 70% of the torque it needs.

    That is, of what it needs beyond the largest gravity torque, in the first three joints.
    """
    rest = np.zeros((3, robot.dof))
    goal = robot.home + np.resize([0.8, 0.4, 0.5, 0.4], robot.dof)
    move = Trajectory.from_points([0.0, 0.4, 1.2], [robot.home, robot.home, goal], rest, rest)
    states = move.sample(np.linspace(0.0, move.duration, 200))
    needed = np.abs([robot.inverse_dynamics(*x) + robot.friction_torque(x[1]) for x in states])
    weight = np.abs([robot.gravity_torque(x[0]) for x in states]).max(axis=0)
    limit = robot.limits.effort.copy()
    limit[:3] = np.maximum(weight + 0.7 * (needed.max(axis=0) - weight), 1.1 * weight)[:3]
    return move, limit


def track(law, reference, seconds, *, sensors=None, **plant_options):
    plant = MujocoPlant(law.robot, **plant_options)
    return simulate(plant, law, reference, duration=seconds, sensors=sensors)


def observe(robot, plant, estimator, seconds, *, size=0.3, sensors=None, each_step=lambda: None):
    """As on a robot, the estimator gets noisy torques as well as noisy states."""
    rng = np.random.default_rng(0)

    def on_step(plant, q, v):
        noise = rng.normal(0, 0.05, robot.dof) if sensors else 0.0
        estimator.update(q, v, plant.torque + noise, plant.dt)
        each_step()

    options = {"duration": seconds, "sensors": sensors, "on_step": on_step}
    return simulate(plant, ComputedTorque(robot), waves(robot, size), **options)


def unclipped_peak(law, reference, seconds):
    """The log, and the largest share of its limit that the law wanted before clipping."""
    wanted = []
    plant, limit = MujocoPlant(law.robot), law.gains["torque_limit"]
    log = simulate(
        plant, law, reference, duration=seconds, on_step=lambda *_: wanted.append(law._wanted)
    )
    return log, (np.abs(wanted) / limit).max()
