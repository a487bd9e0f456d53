"""Robots for tests: random trees, textbook arms, and the same robots in MuJoCo."""

import xml.etree.ElementTree as ET
from xml.parsers import expat

import numpy as np

from robot_mechanics import Robot
from robot_mechanics.model.export import simulation_urdf
from robot_mechanics.model.xml_text import spell

KINDS = ("revolute", "prismatic", "continuous", "fixed", "mimic")


def random_urdf(seed, joints=9, *, kinds=KINDS, branching=0.3):
    """A tree with random axes and inertias. Its links are link0 (the root) to link<joints>."""
    rng = np.random.default_rng(seed)
    order = [kinds[0], *rng.permutation([kinds[i % len(kinds)] for i in range(1, joints)])]

    def origin(reach):
        xyz, rpy = rng.uniform(-reach, reach, 3), rng.uniform(-3, 3, 3)
        return f'<origin xyz="{spell(xyz)}" rpy="{spell(rpy)}"/>'

    parts, movable = ['<link name="link0"/>'], []
    for i, kind in enumerate(order, 1):
        x, y, z = rng.uniform(0.002, 0.03, 3)
        parts.append(
            f'<link name="link{i}"><inertial>{origin(0.1)}<mass value="{rng.uniform(0.5, 3)}"/>'
            f'<inertia ixx="{y + z}" iyy="{x + z}" izz="{x + y}" ixy="0" ixz="0" iyz="0"/>'
            "</inertial></link>"
        )
        parent = rng.integers(i) if rng.random() < branching else i - 1
        if kind == "mimic":
            kind = rng.choice(["revolute", "prismatic"])
            extra = (
                f'<mimic joint="{rng.choice(movable)}" offset="{rng.uniform(-0.2, 0.2)}" '
                f'multiplier="{rng.choice([-1, 1]) * rng.uniform(0.3, 1.2)}"/>'
            )
        else:
            extra = (
                f'<dynamics damping="{rng.uniform(0, 0.5)}" friction="{rng.uniform(0, 0.5)}" '
                f'rotor_inertia="{rng.uniform(1e-6, 1e-5)}" gear_ratio="{rng.integers(20, 100)}"/>'
            )
        reach = 0.4 if kind == "prismatic" else 2.8
        axis = rng.normal(size=3)
        parts.append(
            f'<joint name="joint{i}" type="{kind}">{origin(0.3)}<parent link="link{parent}"/>'
            f'<child link="link{i}"/><axis xyz="{spell(axis / np.linalg.norm(axis))}"/>{extra}'
            f'<limit lower="{-reach}" upper="{reach}" velocity="2" effort="2000"/></joint>'
        )
        if kind != "fixed":
            movable.append(f"joint{i}")
    return '<robot name="random">\n' + "\n".join(parts) + "\n</robot>"


def random_robot(seed, joints=9, *, kinds=KINDS, branching=0.3, **options):
    """The whole of `random_urdf` moves, and its last link is the first tip."""
    urdf = random_urdf(seed, joints, kinds=kinds, branching=branching)
    options.setdefault("tip", [f"link{i}" for i in range(joints, 0, -1)])
    return Robot.from_urdf(urdf, **options)


def random_configuration(robot, rng, count=None):
    """Uniform within the limits, or within ±π where there are none."""
    lower, upper = robot.limits.lower, robot.limits.upper
    lower = np.where(np.isfinite(lower), lower, np.minimum(upper - 1, -np.pi))
    upper = np.where(np.isfinite(upper), upper, np.maximum(lower + 1, np.pi))
    return rng.uniform(lower, upper, robot.dof if count is None else (count, robot.dof))


def planar_arm(*lengths, **options):
    """Links along x that turn about z, each with 1 kg at its far end."""
    rows = [{"a": length, "mass": 1} for length in lengths]
    return Robot.from_dh(rows, convention="standard", angles="radians", **options)


def parse_leniently(urdf):
    """An ElementTree that, like ROS tools, accepts undeclared prefixes."""
    builder, parser = ET.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.Parse(urdf, True)
    return builder.close()


def mujoco_from_urdf(urdf):
    """MuJoCo's reading of a URDF, without its shapes. Links stay bodies of the same name."""
    import mujoco

    root = parse_leniently(urdf)
    for link in root.iter("link"):
        for shape in link.findall("visual") + link.findall("collision"):
            link.remove(shape)
    for unwanted in root.findall("mujoco") + root.findall("material"):
        root.remove(unwanted)
    ET.SubElement(ET.SubElement(root, "mujoco"), "compiler", fusestatic="false")
    return mujoco.MjModel.from_xml_string(ET.tostring(root, encoding="unicode"))


def mujoco_model(robot):
    """The robot in MuJoCo at 1 ms steps, with rotor inertia and gravity but no friction."""
    model = mujoco_from_urdf(simulation_urdf(robot))
    model.opt.timestep = 1e-3
    model.opt.gravity[:] = robot.gravity
    model.dof_damping[:] = model.dof_frictionloss[:] = 0
    for name, armature in zip(robot.joint_names, robot.actuators.armature, strict=True):
        model.joint(name).armature[:] = armature
    return model
