"""The options that ``up`` and ``demo`` share, and the nodes that they ask for."""

from __future__ import annotations

import argparse
import dataclasses
from importlib import util
from pathlib import Path

from robot_mechanics import Robot
from robot_mechanics.cli.options import add_robot_options, load_robot, robot_parameters
from robot_mechanics.errors import MissingDependencyError
from robot_mechanics.ros.bringup import ENGINES, NodePlan, parameter_file, simulated_arm


def add_simulation_options(parser: argparse.ArgumentParser) -> None:
    add_robot_options(parser)
    parser.add_argument("--sim", choices=ENGINES, default="builtin", help="the simulator")
    parser.add_argument("--gui", action="store_true", help="open Gazebo's window")
    parser.add_argument(
        "--start",
        type=float,
        nargs="+",
        default=(),
        metavar="Q",
        help="joint positions to start from, in rad or m (default: the home posture)",
    )
    parser.add_argument("--law", metavar="NAME", help="the control law (default: computed_torque)")
    parser.add_argument(
        "--config",
        action="append",
        default=[],
        metavar="NAME_OR_FILE",
        help="a ROS parameter file that overrides the defaults, such as the bundled 'elastic'",
    )
    parser.add_argument(
        "--no-lockstep",
        dest="lockstep",
        action="store_false",
        help="step by the wall clock, as hardware does, instead of waiting for the controller",
    )


def simulated_robot(args: argparse.Namespace) -> Robot:
    """One that cannot be simulated is refused before any node starts."""
    robot = load_robot(args)
    robot._tree.require_inertias()
    return robot


def parameter_files(args: argparse.Namespace) -> list[Path]:
    return [parameter_file(name) for name in args.config]


def planned_nodes(args: argparse.Namespace) -> list[NodePlan]:
    if args.sim == "gazebo" and not (util.find_spec("gz") and util.find_spec("gz.sim8")):
        raise MissingDependencyError(
            "Gazebo Harmonic's Python bindings (gz.sim8) are not installed. "
            "In a checkout: ./run setup --gazebo"
        )
    plans = simulated_arm(
        robot_parameters(args),
        engine=args.sim,
        lockstep=args.lockstep,
        gui=args.gui,
        start=args.start,
        files=parameter_files(args),
    )
    return [
        dataclasses.replace(plan, parameters={**plan.parameters, "law": args.law})
        if args.law and plan.name == "controller"
        else plan
        for plan in plans
    ]
