"""The controller's memory over 10 minutes and 1,000 goals, with the simulator node at 1 kHz.

Most goals run to their end; every tenth is cancelled and every tenth pre-empted. The estimators
are on. Growth is measured from the end of the first fifth, by when buffers have filled.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
from action_msgs.msg import GoalStatus

from benchmarks.timing import report
from robot_mechanics import Robot
from support.driver import PLAIN, Operator
from support.ros import Graph

SECONDS_A_GOAL = 0.6
ENDINGS = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_CANCELED: "cancelled",
    GoalStatus.STATUS_ABORTED: "aborted",
}


def resident_megabytes(pid: int) -> float:
    """Without mapped files, which the kernel may drop at any time, and so hide a leak."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    goals = 100 if parser.parse_known_args(argv)[0].quick else 1000
    home, rng = Robot.bundled("panda").home, np.random.default_rng(0)
    memory, endings = [], Counter()
    with Graph(quiet=True) as graph:
        graph.start("simulator", wait=False, robot="panda", lockstep=True)
        options = {"state_timeout": 0.0, "estimate_payload": True, "estimate_wrench": True}
        pid = graph.start("controller", robot="panda", **options, **PLAIN).popen.pid
        arm, start = Operator(graph), time.monotonic()
        for index in range(goals):
            handle = arm.send(home + rng.uniform(-0.1, 0.1, len(home)), 0.4)
            if index % 10 == 3:
                graph.spin(0.1)
                handle.cancel_goal_async()
            elif index % 10 == 7:
                graph.spin(0.1)
                arm.send(home, 0.4)
            endings[ENDINGS[graph.outcome(handle).status]] += 1
            graph.spin(start + (index + 1) * SECONDS_A_GOAL - time.monotonic())
            del arm.states[:-1]
            memory.append(resident_megabytes(pid))
            if (index + 1) % (goals // 10) == 0:
                elapsed = time.monotonic() - start
                print(f"{index + 1:>5} goals {elapsed:>6.0f} s {memory[-1]:>8.1f} MB", flush=True)
    print(", ".join(f"{count} {ending}" for ending, count in endings.items()))
    met = [
        report("growth of resident memory (MB)", memory[-1] - memory[goals // 5], at_most=2.0),
        report("share of goals that succeeded", endings["succeeded"] / goals, at_least=0.8),
    ]
    return 0 if all(met) else 1
