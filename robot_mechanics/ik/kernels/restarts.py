"""Where to start again. The same request always gets the same starts."""

import math

import numpy as np

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.vectors import Mat, Vec, last_column, mat
from robot_mechanics.ik.kernels.algebra import nearest_turn
from robot_mechanics.ik.kernels.residual import tip_pose
from robot_mechanics.ik.kernels.workspace import POSE_FEATURES, TABLE_SIZE, Workspace

# In a table entry's score: the weights of turning the tool, and of leaving the seed.
_ORIENTATION_WEIGHT = 0.5
_SEED_WEIGHT = 0.1
_TABLE_STARTS = 24
_WIDENING_STARTS = 8


@routine
def restart(w: Workspace, count: int) -> None:
    """Put start number `count`, from 0, into `w.q`."""
    if w.goals > 1 or w.shaped[0]:
        _sample(w, count, min(1.0, (count + 2) / _WIDENING_STARTS))
    elif count >= _TABLE_STARTS:
        _sample(w, TABLE_SIZE + count, 1.0)
    else:
        if not w.has_table:
            _fill_table(w)
        if count == 0:
            _rank_table(w)
        best = np.int32(2**31 - 1)
        for entry in range(TABLE_SIZE):
            best = min(best, w.rank[entry] if w.rank[entry] > w.last_rank else np.int32(2**31 - 1))
        w.last_rank = best
        _sample(w, int(best) % TABLE_SIZE, 1.0)


@routine
def _sample(w: Workspace, index: int, spread: float) -> None:
    """Uniform sample number `index`, drawn towards the seed if `spread` is below 1."""
    for joint in range(w.dof):
        position = seed = min(max(w.seed[joint], w.lower[joint]), w.upper[joint])
        if w.moves[joint]:
            position = w.sample_lower[joint] + _uniform(index, joint) * w.sample_span[joint]
            if spread < 1:
                if w.periodic[joint]:
                    position = nearest_turn(position, seed, w.lower[joint], w.upper[joint])
                position = seed + spread * (position - seed)
        w.q[joint] = position


@inline
def _uniform(index: int, joint: int) -> float:
    """A number in [0, 1), by the mixing function of SplitMix64."""
    x = np.uint64(index * 128 + joint + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(x >> np.uint64(11)) * 2.0**-53


@routine
def _describe(w: Workspace, R: Mat, p: Vec, q: Workspace) -> None:
    """A pose and a configuration as a point, in `w.wanted`."""
    for k in range(3):
        w.wanted[k] = p[k] / w.length
        w.wanted[3 + k] = _ORIENTATION_WEIGHT * R[k][0]
        w.wanted[6 + k] = _ORIENTATION_WEIGHT * R[k][2]
    for joint in range(w.dof):
        position, half = q[joint], w.sample_span[joint] / 2
        if w.periodic[joint]:
            position = nearest_turn(position, w.sample_lower[joint] + half, -math.inf, math.inf)
        w.wanted[POSE_FEATURES + joint] = _SEED_WEIGHT * w.moves[joint] * position


@routine
def _fill_table(w: Workspace) -> None:
    for entry in range(TABLE_SIZE):
        _sample(w, entry, 1.0)
        R, p = tip_pose(w, np.int64(0))  # type: ignore[arg-type]
        _describe(w, R, p, w.q)
        for feature in range(POSE_FEATURES + w.dof):
            w.table[feature, entry] = w.wanted[feature]
    w.has_table = True


@routine
def _rank_table(w: Workspace) -> None:
    """A rank holds the score above the entry's index, so an integer minimum finds both."""
    _describe(w, mat(w.target[0]), last_column(w.target[0]), w.seed)
    for entry in range(TABLE_SIZE):
        w.score[entry] = 0
    for feature in range(POSE_FEATURES + w.dof):
        wanted = w.wanted[feature]
        for entry in range(TABLE_SIZE):
            difference = w.table[feature, entry] - wanted
            w.score[entry] += difference * difference
    for entry in range(TABLE_SIZE):
        level = np.int32(min(w.score[entry], np.float32(1000)) * np.float32(1000))
        w.rank[entry] = level * TABLE_SIZE + entry
    w.last_rank = -1
