"""robot-mechanics ik: joint positions for a pose."""

import argparse
import sys
from typing import Any

import numpy as np

from robot_mechanics import InputError, Robot
from robot_mechanics._checks import choice, listed
from robot_mechanics.cli import options
from robot_mechanics.cli.pose_options import add_pose_options, given_pose
from robot_mechanics.collision import CollisionScene
from robot_mechanics.ik import Goal, IKSolver, Posture
from robot_mechanics.ik.by_name import goal_of_kind, named_tasks
from robot_mechanics.ik.goal import largest_errors
from robot_mechanics.model.transforms import from_xyz_rpy

_TOLERANCE = 1e-5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pose_options(parser, "without it, only the position counts")
    add = parser.add_argument
    for part, unit in (("position", "m"), ("rotation", "rad")):
        summary = f"in {unit}: one, or one an axis of the target; inf frees it (default: 1e-5)"
        add(f"--{part}-tolerance", type=float, nargs="+", metavar="T", help=summary)
    add("--also", nargs="+", action="append", metavar="WORD", help="LINK x y z [r p y]; repeatable")
    add("--seed", type=float, nargs="+", metavar="Q", help="where to start (default: home)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--branches", action="store_true", help="list every distinct solution")
    mode("--line", action="store_true", help="go from the seed along a straight line")
    mode("--max-step", type=float, metavar="Q", help="track: stay this near to the seed")
    add("--obstacles", metavar="YAML", help="shapes in the world")
    add("--srdf", metavar="FILE", help="lists link pairs to ignore")
    add("--ignore-collisions", action="store_true", help="skip the collision checks")
    add("--timeout", type=float, default=1.0, metavar="S", help="time budget (default: 1 s)")
    options.add_robot_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    robot = options.load_robot(args)
    goals, posture = _goals(args, robot), options.joint_positions(args.posture, "--posture")
    tasks = named_tasks(args.tasks or (), robot, Posture(posture) if posture else None)
    solver = IKSolver(robot, scene=_scene(args, robot), timeout=args.timeout)
    seed = robot.home if args.seed is None else args.seed
    details: dict[str, Any] = {}
    outcome: Any
    if args.line:
        outcome = solver.line(goals, seed, tasks=tasks)
        q, details = outcome.q[-1], {"path": outcome.q, "reachable_fraction": outcome.fraction}
    else:
        if args.max_step is None:
            outcome = solver.solve(goals, args.seed, tasks=tasks)
        else:
            outcome = solver.track(goals, seed, max_step=args.max_step, tasks=tasks)
        q = outcome.q
    if args.branches:
        branches = solver.branches(goals, seed)
        details = {"branches": branches.q, "branches_complete": branches.complete}

    errors = largest_errors(robot, goals, q)
    result = {
        "success": outcome.success,
        "status": outcome.status,
        "message": outcome.message,
        "joint_names": robot.joint_names,
        "q": q,
        "position_error": errors[0],
        "rotation_error": errors[1],
        **details,
    }
    if args.json:
        options.print_json(result)
    else:
        _print(result)
    return 0 if outcome.success else 1


def _goals(args: argparse.Namespace, robot: Robot) -> list[Goal]:
    is_turned = bool(args.rpy or args.quaternion)
    kind = args.kind or ("pose" if is_turned else "position")
    tolerances = [
        np.squeeze(given or _TOLERANCE)
        for given in (args.position_tolerance, args.rotation_tolerance)
    ]
    goals = [goal_of_kind(kind, given_pose(args), robot.tip, args.axis or "z", *tolerances)]
    if kind != "position" and not is_turned:
        raise InputError(f"--kind {kind} needs an orientation: --rpy or --quaternion")
    for link, *words in args.also or ():
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            numbers = []
        if len(numbers) not in (3, 6):
            raise InputError(f"--also takes LINK x y z [r p y], not: {link} {' '.join(words)}")
        pose = from_xyz_rpy(numbers[:3], numbers[3:] or (0, 0, 0))
        frame = choice(link, robot.link_names, "link")
        goals.append(
            goal_of_kind("pose" if numbers[3:] else "position", pose, frame, "z", *tolerances)
        )
    return goals


def _scene(args: argparse.Namespace, robot: Robot) -> CollisionScene | None:
    if args.ignore_collisions:
        return None
    scene = CollisionScene(robot, srdf=args.srdf, skip_missing_meshes=True)
    if args.obstacles:
        scene.load(args.obstacles)
    if scene.unchecked_links:
        links = listed(scene.unchecked_links)
        print(f"No meshes, so no collision checks, for: {links}", file=sys.stderr)
    return scene


def _print(result: dict[str, Any]) -> None:
    print(result["message"])
    columns, header = [result["q"]], ["q"]
    if len(branches := result.get("branches", ())):
        columns, header = branches, [f"branch {n + 1}" for n in range(len(branches))]
    rows = [
        [name, *(f"{round(x, 6) + 0.0:.6f}" for x in positions)]
        for name, *positions in zip(result["joint_names"], *columns)
    ]
    print(options.format_table(["joint", *header], rows))
    if result.get("branches_complete") is False:
        print("There may be other solutions.")
