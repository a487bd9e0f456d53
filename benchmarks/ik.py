"""Inverse kinematics beside its peers: same poses, same run, CPU time from Python."""

import argparse
import csv
import os
import time
from pathlib import Path

import numpy as np

from benchmarks import _ik_peers as peers
from benchmarks.timing import report
from robot_mechanics import Robot
from robot_mechanics.ik import IKSolver
from robot_mechanics.kinematics import batch_fk
from support.ik import apart, grazing_path, reachable_poses, solves

_TURN = 500  # poses that a solver takes before the next has its turn
_JUMP = 0.05  # rad in one step, on paths that need less than 0.003


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count = 4000 if parser.parse_args(argv).quick else 100_000
    panda, ur5e = Robot.bundled("panda"), Robot.bundled("ur5e")
    met = [_poses(panda, count), _poses(ur5e, count), _posture(panda, count // 50)]
    met += [_tracking(panda, count), _tracking(ur5e, count), _branches(ur5e, count)]
    _batch(panda, count)
    if data := os.environ.get("ROBOT_MECHANICS_DATA"):
        folder = Path(data, "urdf")
        met.append(_branches(Robot.from_urdf(folder / "irb120_3_58.urdf", "tool0"), count))
        met += [_other_arm(folder, row, count // 10) for row in _loadable(folder)]
    else:
        print("Set ROBOT_MECHANICS_DATA to measure the other arms.")
    return 0 if all(met) else 1


def _race(solvers: dict, problems: list, limits: dict) -> dict[str, tuple[list, float]]:
    """Each solver's answers and mean time. They take turns, so that noise hits them all."""
    answers: dict[str, list] = {name: [] for name in solvers}
    spent = dict.fromkeys(solvers, 0.0)
    for solve in solvers.values():
        solve(problems[0])
    for first in range(0, len(problems), _TURN):
        turn = problems[first : first + _TURN]
        for name, solve in solvers.items():
            if first < limits.get(name, len(problems)):
                began = time.process_time()
                found = [solve(problem) for problem in turn]
                spent[name] += time.process_time() - began
                answers[name] += found
    return {name: (answers[name], spent[name] / len(answers[name])) for name in solvers}


def _poses(robot: Robot, count: int) -> bool:
    poses = list(reachable_poses(robot, count)[1])
    seed = (robot.limits.lower + robot.limits.upper) / 2
    solver = IKSolver(robot)
    solvers = {
        "robot_mechanics": lambda pose: solver.solve(pose, seed).q,
        "Robotics Toolbox ik_LM": peers.toolbox(robot, seed),
        "OptIK": peers.optik(robot, seed),
        "TRAC-IK": peers.trac_ik(robot, seed),
    }
    if robot.dof == 6:
        solvers["EAIK (analytic)"] = peers.eaik(robot, seed)
    results = _race(solvers, poses, {"OptIK": count // 5, "TRAC-IK": count // 5})
    ours = results["robot_mechanics"][1]
    print(f"\n{robot.name:<26}{'poses':>8}{'solved %':>10}{'mean µs':>10}{'ratio':>8}")
    shares = {}
    bounds = robot.limits.lower, robot.limits.upper
    for name, (answers, mean) in results.items():
        if name == "TRAC-IK":  # It rounds the limits to single precision.
            answers = [q if q is None else np.clip(q, *bounds) for q in answers]
        shares[name] = 100 * np.mean([solves(robot, q, pose) for q, pose in zip(answers, poses)])
        print(f"{name:<26}{len(answers):8}{shares[name]:10.3f}{1e6 * mean:10.1f}{mean / ours:8.1f}")
    ratio = results["Robotics Toolbox ik_LM"][1] / ours
    solved = report(f"{robot.name}: solved, %", shares["robot_mechanics"], at_least=99.99)
    return report(f"{robot.name}: times faster than ik_LM", ratio, at_least=8) and solved


def _posture(robot: Robot, count: int) -> bool:
    Q, poses = reachable_poses(robot, count, seed=1)
    offsets = np.random.default_rng(2).choice([-0.15, 0.15], Q.shape)
    problems = list(zip(poses, np.clip(Q + offsets, robot.limits.lower, robot.limits.upper), Q))
    solver, pink = IKSolver(robot), peers.pink_posture(robot)
    solvers = {
        "ours": lambda each: solver.solve(each[0], each[1], posture=each[2]).q,
        "Pink": lambda each: pink(*each),
    }
    results, met = _race(solvers, problems, {}), True
    print()
    for name, (answers, mean) in results.items():
        near = [solves(robot, q, T) and apart(q, q0) < 0.01 for q, T, q0 in zip(answers, poses, Q)]
        label = f"posture, {name}: within 0.01 rad, %"
        met &= report(label, 100 * np.mean(near), at_least=95 if name == "ours" else None)
        report(f"posture, {name}: mean µs", 1e6 * mean)
    ratio = results["Pink"][1] / results["ours"][1]
    return report("posture: times faster than Pink", ratio, at_least=20) and met


def _tracking(robot: Robot, count: int) -> bool:
    """With a bound on the step as a user would set it, with a useless one, and with `solve`."""
    solver, rng = IKSolver(robot), np.random.default_rng(3)
    paths = [grazing_path(robot, rng, 1001) for _ in range(count // 1000)]
    followers = {
        "track": lambda pose, q: solver.track(pose, q, max_step=0.02).q,
        "track, max_step 0.5": lambda pose, q: solver.track(pose, q, max_step=0.5).q,
        "solve from the last q": lambda pose, q: solver.solve(pose, q).q,
    }
    print(f"\n{f'{robot.name}, {count} steps':<26}   jumps  largest  missed  strayed  mean µs")
    jumps = {}
    for name, follow in followers.items():
        steps, missed, spent, strayed = [], 0, 0.0, 0.0
        for Q in paths:
            path, poses = [Q[0]], list(batch_fk(robot, Q[1:]))
            began = time.process_time()
            for pose in poses:
                path.append(follow(pose, path[-1]))
            spent += time.process_time() - began
            missed += sum(not solves(robot, q, pose) for q, pose in zip(path[1:], poses))
            steps += np.abs(np.diff(path, axis=0)).max(axis=1).tolist()
            strayed = max(strayed, np.abs(path - Q).max())
        jumps[name] = np.sum(np.array(steps) > _JUMP)
        figures = f"{jumps[name]:8}{max(steps):9.3f}{missed:8}{strayed:9.2g}"
        print(f"{name:<26}{figures}{1e6 * spent / count:9.1f}")
    return report(f"{robot.name}: jumps with track", jumps["track"], at_most=0)


def _branches(robot: Robot, count: int) -> bool:
    solver = IKSolver(robot)
    absent = sum(
        not np.any(apart(solver.branches(pose).q, q) < 1e-4)
        for q, pose in zip(*reachable_poses(robot, count, seed=4))
    )
    return report(f"{robot.name}: of {count}, not among their pose's branches", absent, at_most=0)


def _batch(robot: Robot, count: int) -> None:
    solver, poses = IKSolver(robot), reachable_poses(robot, count)[1]
    solver.solve_batch(poses[:1])
    for threads in (1, None):
        began = time.perf_counter()
        solver.solve_batch(poses, threads=threads)
        label = f"{robot.name}, batch, {threads or 'all'} threads: wall µs a pose"
        report(label, 1e6 * (time.perf_counter() - began) / count)


def _loadable(folder: Path) -> list[dict[str, str]]:
    with (folder / "index.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if row["expect"].startswith("load")]


def _other_arm(folder: Path, row: dict[str, str], count: int) -> bool:
    robot = Robot.from_urdf(folder / row["file"], row["tip"])
    solver, poses = IKSolver(robot), reachable_poses(robot, count)[1]
    share = 100 * np.mean([solves(robot, solver.solve(pose).q, pose) for pose in poses])
    return report(f"{row['file']}: solved of {count}, %", share, at_least=99.5)
