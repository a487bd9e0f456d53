"""Single calls and batches against bare Pinocchio, and how their cost grows."""

import argparse
import tracemalloc
from functools import partial

import numpy as np
import pinocchio as pin

from benchmarks.timing import per_call, report
from robot_mechanics import Robot
from robot_mechanics.dynamics import batch_inverse_dynamics
from robot_mechanics.kinematics import batch_fk

# "Linear" allows ten times the cost for ten times the size, and a fifth more for noise.
LINEAR = 12


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    rounds = 3 if parser.parse_args(argv).quick else 15
    panda = Robot.bundled("panda")
    met = single_calls(panda, rounds) + batches(panda, rounds) + joint_counts(rounds)
    return 0 if all(met) else 1


def single_calls(robot: Robot, rounds: int) -> list[bool]:
    model = pin.buildModelFromXML(robot.urdf)
    data, tip = model.createData(), model.getFrameId(robot.tip)
    q, v, a = np.random.default_rng(0).uniform(-1, 1, (3, robot.dof))
    axes = pin.LOCAL_WORLD_ALIGNED

    def pose() -> object:
        pin.forwardKinematics(model, data, q)
        return pin.updateFramePlacement(model, data, tip)

    pairs = {
        "fk": (lambda: robot.fk(q), pose),
        "jacobian": (
            lambda: robot.jacobian(q),
            lambda: pin.computeFrameJacobian(model, data, q, tip, axes),
        ),
        "inverse_dynamics": (
            lambda: robot.inverse_dynamics(q, v, a),
            lambda: pin.rnea(model, data, q, v, a),
        ),
        "forward_dynamics": (
            lambda: robot.forward_dynamics(q, v, a),
            lambda: pin.aba(model, data, q, v, a),
        ),
        "mass_matrix": (lambda: robot.mass_matrix(q), lambda: pin.crba(model, data, q)),
        "coriolis_matrix": (
            lambda: robot.coriolis_matrix(q, v),
            lambda: pin.computeCoriolisMatrix(model, data, q, v),
        ),
        "gravity_torque": (
            lambda: robot.gravity_torque(q),
            lambda: pin.computeGeneralizedGravity(model, data, q),
        ),
    }
    met = []
    for name, (ours, bare) in pairs.items():
        cost = per_call({"ours": ours, "bare": bare}, rounds=rounds)
        label = f"{name} ({cost['ours'] * 1e6:.2f} µs) / bare Pinocchio"
        met.append(report(label, cost["ours"] / cost["bare"], at_most=5))
    return met


def batches(robot: Robot, rounds: int) -> list[bool]:
    large = np.random.default_rng(0).uniform(-2, 2, (3, 10**6, robot.dof))
    small = large[:, : 10**5]
    pool = pin.ModelPool(pin.buildModelFromXML(robot.urdf), 1)
    calls = {
        "peer": partial(pin.rneaInParallel, 1, pool, *(states.T for states in small)),
        "small": partial(batch_inverse_dynamics, robot, *small, threads=1),
        "large": partial(batch_inverse_dynamics, robot, *large, threads=1),
        "poses": partial(batch_fk, robot, small[0], threads=1),
    }
    cost = per_call(calls, rounds=rounds)
    memory = {}
    for size in ("small", "large"):
        tracemalloc.start()
        calls[size]()
        memory[size] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    report("batch_inverse_dynamics, ns a state", cost["small"] * 1e4)
    report("batch_fk, ns a state", cost["poses"] * 1e4)
    difference = np.abs(calls["small"]() - calls["peer"]().T).max()
    return [
        report("rneaInParallel / ours, one thread each", cost["peer"] / cost["small"], at_least=8),
        report("largest difference between them, Nm", difference, at_most=1e-9),
        report("time, 10^6 states / 10^5", cost["large"] / cost["small"], at_most=LINEAR),
        report("memory, 10^6 states / 10^5", memory["large"] / memory["small"], at_most=LINEAR),
    ]


def joint_counts(rounds: int) -> list[bool]:
    calls = {}
    for dof in (7, 70):
        link = {"a": 0.1, "d": 0.05, "alpha": 1.1, "mass": 1, "inertia": [0.01, 0.01, 0.01]}
        robot = Robot.from_dh([link] * dof, convention="standard", angles="radians")
        states = np.random.default_rng(0).uniform(-1, 1, (3, 10**4, dof))
        calls[f"RNEA {dof}"] = partial(robot.inverse_dynamics, *states[:, 0])
        calls[f"ABA {dof}"] = partial(robot.forward_dynamics, *states[:, 0])
        calls[f"batch {dof}"] = partial(batch_inverse_dynamics, robot, *states, threads=1)
    cost = per_call(calls, rounds=rounds)
    report("batch of 10^4, 70 joints (beyond the cache) / 7", cost["batch 70"] / cost["batch 7"])
    return [
        report(f"{name}, 70 joints / 7", cost[f"{name} 70"] / cost[f"{name} 7"], at_most=LINEAR)
        for name in ("RNEA", "ABA")
    ]
