"""How the time and memory of identification grow with the length of a real Panda log."""

import argparse
import os
import time
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks.timing import report
from robot_mechanics import Robot
from robot_mechanics.dynamics import parameters
from robot_mechanics.estimation import identify, read_recording


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="no measurement of memory")
    quick = parser.parse_args(argv).quick
    if not (data := os.environ.get("ROBOT_MECHANICS_DATA")):
        print("Set ROBOT_MECHANICS_DATA to measure identification.")
        return 0
    robot = Robot.bundled("panda")
    log = read_recording(robot, Path(data, "panda/excitation.csv"))

    def repeated(count: int) -> list[np.ndarray]:
        """A pause between the copies keeps the filter from joining them."""
        times = log.time + (log.time[-1] + 1.0) * np.arange(count)[:, None]
        return [times.ravel(), *(np.tile(x, (count, 1)) for x in (log.q, log.tau, log.v))]

    def seconds(count: int) -> float:
        arrays, began = repeated(count), time.perf_counter()
        identify(robot, *arrays)
        return time.perf_counter() - began

    once = min(seconds(1), seconds(1))  # The first call imports SciPy.
    report(f"{len(log.time)} rows: wall seconds", once)
    met = report("ten times the rows: time / that", seconds(10) / once, at_most=10)
    if not quick:
        arrays = repeated(10)
        tracemalloc.start()
        identify(robot, *arrays)
        whole = arrays[1].size * parameters(robot).nbytes
        share = tracemalloc.get_traced_memory()[1] / whole
        met &= report("  peak memory / the whole regressor's", share, at_most=0.5)
    return 0 if met else 1
