"""A target pose and its tasks, as the commands take them."""

import argparse

import numpy as np
import pinocchio as pin

from robot_mechanics._checks import Array, vector
from robot_mechanics.errors import InputError
from robot_mechanics.model.transforms import from_xyz_rpy


def add_pose_options(parser: argparse.ArgumentParser, default_orientation: str) -> None:
    """Add x, y, z, ``--rpy``, ``--quaternion``, ``--kind``, ``--axis`` and ``--posture``."""
    add = parser.add_argument
    for axis in "xyz":
        add(axis, type=float, help=f"the target's {axis} in m")
    turn = parser.add_mutually_exclusive_group().add_argument
    turn("--rpy", type=float, nargs=3, metavar=tuple("RPY"), help=f"in rad ({default_orientation})")
    turn("--quaternion", type=float, nargs=4, metavar=tuple("XYZW"), help="instead of --rpy")
    add("--kind", help="pose (default), position, orientation or free_axis")
    add("--axis", help="the tool axis that free_axis frees: x, y or z (default)")
    add("--posture", nargs="+", default=(), metavar="JOINT=Q", help="preferred joint positions")
    add("--tasks", nargs="+", metavar="TASK", help="posture, limits, manipulability, obstacles")


def given_pose(args: argparse.Namespace) -> Array:
    """The pose (4x4), not turned if no orientation was given."""
    position = vector([args.x, args.y, args.z], 3, "position")
    pose = from_xyz_rpy(position, vector(args.rpy or (0, 0, 0), 3, "--rpy"))
    if args.quaternion:
        xyzw = vector(args.quaternion, 4, "--quaternion")
        length = np.linalg.norm(xyzw)
        if abs(length - 1) > 0.01:
            raise InputError(f"--quaternion must have length 1, but has {length:.3g}")
        pose[:3, :3] = pin.Quaternion(xyzw / length).matrix()
    return pose
