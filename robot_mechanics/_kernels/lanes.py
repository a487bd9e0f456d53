"""Scratch memory for kernels that work on several samples at once.

A quantity is a row of LANES numbers, one for each sample. Rows lie at fixed distances in one flat
array, which lets the compiler turn a loop over the lanes into vector instructions.
"""

from typing import Any

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline
from robot_mechanics._kernels.vectors import Vec

LANES = 32


@inline
def get(block: Array, row: int, lane: int) -> Vec:
    at = row * LANES + lane
    return block[at], block[at + LANES], block[at + 2 * LANES]


@inline
def put(block: Array, row: int, lane: int, value: Vec) -> None:
    at = row * LANES + lane
    block[at], block[at + LANES], block[at + 2 * LANES] = value


@inline
def gather(block: Array, row: int, samples: Array, body: Any, offset: float) -> None:
    """Fill a row with the position or rate of the body's joint, from up to LANES samples."""
    column, multiplier = body.coordinate, body.multiplier
    for lane in range(len(samples)):
        block[row * LANES + lane] = multiplier * samples[lane, column] + offset
