"""Spreads a batch over the cores. The work must release the GIL, as the kernels do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral

from robot_mechanics.errors import InputError


def in_parallel(
    work: Callable[[slice], object], count: int, threads: int | None, grain: int
) -> None:
    """Call `work` on slices of `grain` rows. They are the same for any number of threads."""
    if threads is None:
        threads = len(os.sched_getaffinity(0))
    elif not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number from 1, or None for all, not {threads!r}")
    slices = [slice(start, start + grain) for start in range(0, count, grain)]
    if min(threads, len(slices)) <= 1:
        for part in slices:
            work(part)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, slices))
