"""The one record that holds an IK problem, its scratch data and its answer.

A single argument of fixed layout makes a call from Python cheap, and gives the compiler constant
offsets. In the kernels it is called `w`.
"""

from typing import Any, TypeAlias

import numpy as np

Workspace: TypeAlias = Any

MAX_JOINTS = 128
MAX_GOALS = 8
MAX_LINKS = 256
MAX_ROWS = 6 * MAX_GOALS
MAX_BRANCHES = 8
TABLE_SIZE = 512
POSE_FEATURES = 9

# The answer is these four numbers and then q.
POSITION_ERROR, ROTATION_ERROR, ITERATIONS, ATTEMPTS, ANSWER_Q = range(5)
NUMERIC, SPHERICAL, PARALLEL = range(3)
POSITION, ROTATION = range(2)


def _fields(kind: Any, shape: tuple[int, ...], names: str) -> list[tuple[Any, ...]]:
    return [(name, kind, shape) for name in names.split()]


# Arrays of flags are bytes, because Numba cannot nest arrays of booleans in a record.
WORKSPACE = np.dtype(
    [
        *_fields(np.int64, (), "dof goals max_attempts"),
        # Position errors are divided by this length, so that they weigh like angles.
        *_fields(float, (), "length"),
        # Joints. `moves` marks those that move a tip, `periodic` those that may wrap by 2π.
        *_fields(np.uint8, (MAX_JOINTS,), "moves periodic"),
        *_fields(float, (MAX_JOINTS,), "lower_limit upper_limit sample_lower sample_span"),
        *_fields(float, (MAX_JOINTS,), "natural_mobility"),
        # Goal g has the serial chain of the links first_link[g] to first_link[g + 1] - 1.
        *_fields(np.uint64, (MAX_GOALS + 1,), "first_link"),
        *_fields(np.uint64, (MAX_LINKS,), "coordinate"),
        *_fields(np.uint8, (MAX_LINKS,), "prismatic"),
        *_fields(float, (MAX_LINKS,), "multiplier offset"),
        *_fields(float, (MAX_LINKS, 3, 3), "rotation"),
        *_fields(float, (MAX_LINKS, 3), "translation"),
        *_fields(float, (MAX_GOALS, 4, 4), "tool"),
        # Tolerances by goal, POSITION or ROTATION, and axis. Unless `per_axis`, the first one
        # bounds the norm. `shaped` goals have slack worth using, `free_axis` is -1 if none.
        *_fields(float, (MAX_GOALS, 2, 3), "tolerance"),
        *_fields(np.uint8, (MAX_GOALS, 2), "per_axis"),
        *_fields(np.uint8, (MAX_GOALS,), "shaped"),
        *_fields(np.int64, (MAX_GOALS,), "free_axis"),
        # The request.
        *_fields(float, (MAX_GOALS, 4, 4), "target"),
        *_fields(float, (MAX_JOINTS,), "seed posture given_posture weight max_step"),
        # The search, and the bounds in force.
        *_fields(np.int64, (), "attempts restarts iterations"),
        *_fields(float, (), "best_cost"),
        *_fields(float, (MAX_JOINTS,), "q best lower upper before_step before_posture"),
        # The state at q.
        *_fields(np.bool_, (), "within"),
        *_fields(float, (), "position_error rotation_error"),
        *_fields(float, (MAX_LINKS, 3), "axis origin"),
        *_fields(float, (MAX_GOALS, 3), "tip"),
        *_fields(float, (MAX_GOALS, 2, 3, 3), "row_map"),
        *_fields(float, (MAX_ROWS,), "error dual"),
        *_fields(float, (MAX_JOINTS, MAX_ROWS), "columns"),
        # One step.
        *_fields(float, (MAX_JOINTS,), "step bias mobility"),
        *_fields(float, (MAX_ROWS, MAX_ROWS), "gram"),
        # The closed form: the axes and the tool with every joint at zero, and its solutions.
        *_fields(np.int64, (), "family shift branches"),
        *_fields(np.bool_, (), "singular"),
        *_fields(float, (6, 3), "zero_axis zero_point loop_axis loop_point"),
        *_fields(float, (4, 4), "zero_tool"),
        *_fields(float, (6, 2), "loop_seed"),
        *_fields(float, (4, 2, 2), "pairs"),
        *_fields(np.complex128, (4,), "roots"),
        *_fields(float, (MAX_BRANCHES * 6,), "branch_sine branch_cosine branch_angle"),
        *_fields(float, (MAX_BRANCHES,), "branch_distance"),
        *_fields(float, (ANSWER_Q + MAX_JOINTS,), "answer"),
        # Sampled configurations with their poses, to restart from.
        *_fields(np.bool_, (), "has_table"),
        *_fields(np.int32, (), "last_rank"),
        *_fields(np.int32, (TABLE_SIZE,), "rank"),
        *_fields(np.float32, (TABLE_SIZE,), "score"),
        *_fields(np.float32, (POSE_FEATURES + MAX_JOINTS,), "wanted"),
        *_fields(np.float32, (POSE_FEATURES + MAX_JOINTS, TABLE_SIZE), "table"),
    ],
    align=True,
)
