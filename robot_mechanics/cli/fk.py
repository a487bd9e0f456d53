"""robot-mechanics fk: the pose of a link at given joint positions."""

import argparse

import numpy as np
import pinocchio as pin

from robot_mechanics import InputError, Robot
from robot_mechanics._checks import Array, listed, vector
from robot_mechanics.cli import options
from robot_mechanics.kinematics import euler_angles, manipulability
from robot_mechanics.model.measures import sliding_joints


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "q", nargs="*", type=float, help="one position a joint, in rad or m (default: home)"
    )
    options.add_robot_options(parser)
    parser.add_argument("--frame", metavar="LINK", help="the link to locate (default: the tip)")
    parser.add_argument("--degrees", action="store_true", help="the given angles are in degrees")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    robot = options.load_robot(args)
    q = _positions(robot, args.q, args.degrees) if args.q else robot.home
    frame = args.frame or robot.tip
    X = robot.fk(q, frame)
    outside = np.array(robot.joint_names)[(q < robot.limits.lower) | (q > robot.limits.upper)]
    result = {
        "frame": frame,
        "base": robot.base,
        "q": q,
        "position": X[:3, 3],
        "quaternion": pin.Quaternion(X[:3, :3]).coeffs().copy(),
        "rpy": euler_angles(X),
        "pose": X,
        "jacobian": robot.jacobian(q, frame),
        "manipulability": manipulability(robot, q, frame),
        "outside_limits": outside,
    }
    if args.json:
        options.print_json(result)
        return 0
    print(f"{frame} in {robot.base}")
    for key, label in (
        ("position", "x y z (m)"),
        ("quaternion", "quaternion x y z w"),
        ("rpy", "roll pitch yaw (rad)"),
        ("manipulability", "manipulability"),
    ):
        print(f"  {label:<22}", *(f"{round(x, 6) + 0.0:9.6f}" for x in np.ravel(result[key])))
    if outside.size:
        hint = "" if args.degrees else " (angles are radians, unless --degrees is given)"
        print(f"Outside their limits: {listed(outside)}{hint}")
    return 0


def _positions(robot: Robot, given: list[float], degrees: bool) -> Array:
    if len(given) != robot.dof:
        raise InputError(
            f"got {len(given)} positions for {robot.dof} joints: {listed(robot.joint_names)}"
        )
    q = vector(given, robot.dof, "q")
    return np.where(sliding_joints(robot), q, np.radians(q)) if degrees else q
