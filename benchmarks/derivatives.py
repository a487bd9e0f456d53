"""Torque derivatives and higher-order kinematics: errors, and cost against Pinocchio's rnea."""

import argparse
from functools import partial

import numpy as np
import pinocchio as pin

from benchmarks.timing import per_call, report
from robot_mechanics import Robot
from robot_mechanics.dynamics import torque_derivatives
from robot_mechanics.kinematics import joint_derivatives, twist_derivatives
from support.robots import random_robot
from support.series import random_motion, round_trip_errors, torque_errors, two_link_errors


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rounds and states")
    quick = parser.parse_args(argv).quick
    panda, rounds = Robot.bundled("panda"), 5 if quick else 25
    met = costs(panda, rounds) + growth(rounds) + errors(panda, 5 if quick else 100)
    return 0 if all(met) else 1


def costs(robot: Robot, rounds: int) -> list[bool]:
    model = pin.buildModelFromXML(robot.urdf)
    data, motion = model.createData(), random_motion(robot, np.random.default_rng(0), 7)
    twists = twist_derivatives(robot, motion[:5])
    calls = {
        f"torque, order {order}": partial(torque_derivatives, robot, motion[: order + 3])
        for order in range(5)
    } | {
        "twist, from q to its 4th derivative": partial(twist_derivatives, robot, motion[:5]),
        "IK, to the 4th derivative of q": partial(joint_derivatives, robot, motion[0], twists),
        "batch": partial(torque_derivatives, robot, np.tile(motion[:5], (1000, 1, 1))),
        "rnea": partial(pin.rnea, model, data, *motion[:3]),
    }
    times = per_call(calls, rounds=rounds)
    rnea = times.pop("rnea")
    times["torque, order 2, a state of a batch"] = times.pop("batch") / 1000
    report("Panda, pin.rnea (µs)", rnea * 1e6)
    return [
        report(f"{name} / pin.rnea", time / rnea, at_most=5 if name == "torque, order 2" else None)
        for name, time in times.items()
    ]


def growth(rounds: int) -> list[bool]:
    calls = {}
    for joints in (7, 70):
        robot = random_robot(0, joints, kinds=("revolute",), branching=0)
        motion = random_motion(robot, np.random.default_rng(0), 5)
        twists = twist_derivatives(robot, motion)
        calls[f"torque {joints}"] = partial(torque_derivatives, robot, motion)
        calls[f"batch {joints}"] = partial(torque_derivatives, robot, np.tile(motion, (100, 1, 1)))
        calls[f"IK {joints}"] = partial(joint_derivatives, robot, motion[0], twists)
    times = per_call(calls, rounds=rounds)
    return [
        report(f"{name}: 70 joints / 7", times[f"{name} 70"] / times[f"{name} 7"], at_most=bound)
        for name, bound in (("torque", 12), ("batch", None), ("IK", None))
    ]


def errors(panda: Robot, states: int) -> list[bool]:
    trees = [random_robot(seed, 12, gravity=(1.0, -3.0, -9.0)) for seed in range(states // 5)]
    found = {
        "Panda, against a fit of rnea": torque_errors(panda, range(states)),
        "random trees, the same": np.max([torque_errors(tree, range(5)) for tree in trees], axis=0),
        "two links, against SymPy": two_link_errors(3, range(states)),
    }
    met = [
        report(f"largest error of order {order}: {name}", error, at_most=1e-7)
        for name, by_order in found.items()
        for order, error in enumerate(by_order)
    ]
    for robot in (Robot.bundled("ur5e"), panda):
        error = round_trip_errors(robot, range(10 * states)).max()
        met.append(report(f"largest error of IK then FK, {robot.dof} joints", error, at_most=1e-9))
    return met
