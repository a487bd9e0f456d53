"""Timing and reporting that all benchmarks share."""

import statistics
import time
from collections.abc import Callable, Mapping


def per_call(
    calls: Mapping[str, Callable[[], object]], *, rounds: int = 15, seconds: float = 0.02
) -> dict[str, float]:
    """The median CPU time (s) of each call, over all threads.

    The calls take turns of about `seconds`, so that a change in the machine's load hits them all.
    """
    repeats = {}
    for name, call in calls.items():
        call()  # Compiles.
        count = 1
        while (spent := _time(call, count)) < seconds / 4:
            count *= 4
        repeats[name] = max(1, round(count * seconds / spent))
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            times[name].append(_time(call, repeats[name]) / repeats[name])
    return {name: statistics.median(values) for name, values in times.items()}


def report(
    label: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> bool:
    """Print a figure beside its target, and return whether it meets it."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    bounds = (("at least", at_least), ("at most", at_most))
    target = " and ".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)
    verdict = f"  {'met' if met else 'MISSED'}: {target}" if target else ""
    print(f"{label:<64}{value:>12.6g}{verdict}", flush=True)
    return met


def _time(call: Callable[[], object], count: int) -> float:
    start = time.process_time()
    for _ in range(count):
        call()
    return time.process_time() - start
