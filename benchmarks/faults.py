"""The fault campaign, ordinary work without false faults, and the cost of a step.

The plant is MuJoCo, and not the controller's model: see test/support/faults.
"""

import argparse
import multiprocessing
from collections.abc import Callable
from functools import partial

import numpy as np
import pinocchio as pin

from benchmarks.timing import per_call, report
from robot_mechanics import Robot
from robot_mechanics.motion import point_to_point
from robot_mechanics.runtime import ArmController
from robot_mechanics.simulation import BuiltinPlant, Sensors, simulate
from support.faults import campaign, corners, rules
from support.faults.work import Shift

SHIFT = 180.0  # s
PARTS = ("cost", "campaign", "corners", "work")
CORNERS = (
    corners.starved_release,
    corners.held_wrist,
    corners.late_wall,
    corners.lost_together,
    corners.close_pair,
    corners.cramped_move,
    corners.sinking_wrist,
    corners.slow_freeze,
    corners.told_delay,
    corners.untold_delay,
)
Draw = Callable[[int], campaign.Trial]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="300 runs and 12 minutes of work")
    parser.add_argument("--only", choices=(*PARTS, *(each.__name__ for each in CORNERS)))
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    args, _ = parser.parse_known_args(argv)
    runs, shifts = (300, 4) if args.quick else (10_000, 200)
    few = range(args.first, args.first + runs // 10)
    parts = {
        "cost": cost,
        "campaign": partial(run_campaign, campaign.draw, range(args.first, args.first + runs)),
        "corners": partial(run_corners, few),
        "work": partial(run_work, range(args.first, args.first + shifts)),
        **{each.__name__: partial(run_campaign, each, few) for each in CORNERS},
    }
    met = [parts[name]() for name in ([args.only] if args.only else PARTS)]
    return 0 if all(met) else 1


def cost() -> bool:
    """Replays the noisy states of a move, so that every check has its usual work."""
    robot, states = Robot.bundled("panda"), []
    new = partial(ArmController, robot, robot_adds_gravity=False, robot_adds_friction=False)
    move = point_to_point(robot, robot.home, robot.home + 0.6, speed_scale=0.2)
    noise = Sensors(position_noise=1e-5, velocity_noise=2e-3)
    note = lambda plant, q, v: states.append((plant.time, q, v))  # noqa: E731
    simulate(BuiltinPlant(robot), new(), move, sensors=noise, on_step=note)
    arm = new()
    arm.step(*states[0])
    arm.follow(move)
    record = arm._cycle._space.view(np.uint8)
    start, states = record.copy(), states[1:-1]
    model = pin.buildModelFromXML(robot.urdf)
    data, step = model.createData(), arm.step

    def steps() -> None:
        record[:] = start
        for t, q, v in states:
            step(t, q, v)

    def rneas() -> None:
        for _, q, v in states:
            pin.rnea(model, data, q, v, v)

    times = per_call({"step": steps, "rnea": rneas}, rounds=25)
    assert arm.mode == "following", arm.reason
    label = f"ArmController.step ({1e6 * times['step'] / len(states):.1f} µs) / pin.rnea"
    return report(label, round(times["step"] / times["rnea"], 2), at_most=5.0)


def judge(draw: Draw, seed: int) -> tuple[int, list[str], dict[str, float]]:
    trial = draw(seed).run()
    return seed, rules.broken_rules(trial), rules.figures(trial)


def run_campaign(draw: Draw, seeds: range) -> bool:
    judge(draw, seeds[0])  # Compiles, once for all processes.
    failed, figures = 0, {}
    with multiprocessing.Pool() as pool:
        for seed, broken, measured in pool.imap_unordered(partial(judge, draw), seeds, 8):
            if broken:
                failed += 1
                print(f"seed {seed}: {'; '.join(broken)}", flush=True)
            for name, value in measured.items():
                figures.setdefault(name, []).append(value)
    for name, values in sorted(figures.items()):
        print(f"{name}: median {np.median(values):.3g}, most {max(values):.3g}, {len(values)} runs")
    return report(f"runs with a broken rule, of {len(seeds)}", failed, at_most=0)


def run_corners(seeds: range) -> bool:
    met = []
    for draw in CORNERS:
        print(f"{draw.__name__}: {draw.__doc__}")
        met.append(run_campaign(draw, seeds))
    return all(met)


def work(seed: int) -> tuple[int, str, float]:
    shift = Shift(seed)
    return seed, shift.work(SHIFT), shift.time


def run_work(seeds: range) -> bool:
    with multiprocessing.Pool() as pool:
        results = pool.map(work, seeds, 1)
    faults = [f"seed {seed}: {fault}" for seed, fault, _ in results if fault]
    print(*faults, sep="\n")
    hours = sum(time for *_, time in results) / 3600
    return report(f"false faults in {hours:.1f} hours of ordinary work", len(faults), at_most=0)
