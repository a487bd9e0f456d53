"""The one record that holds an IK problem, its scratch data and its answer.

A single argument of fixed layout makes a call from Python cheap, and gives the compiler constant
offsets. In the kernels it is called `w`.
"""

from typing import Any, TypeAlias

import numpy as np

from robot_mechanics._kernels.records import fields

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

# Arrays of flags are bytes, because Numba cannot nest arrays of booleans in a record.
WORKSPACE = np.dtype(
    [
        *fields(np.int64, (), "dof goals max_attempts"),
        # Position errors are divided by this length, so that they weigh like angles.
        *fields(float, (), "length"),
        # Joints. `moves` marks those that move a tip, `periodic` those that may wrap by 2π.
        *fields(np.uint8, (MAX_JOINTS,), "moves periodic"),
        *fields(float, (MAX_JOINTS,), "lower_limit upper_limit sample_lower sample_span"),
        *fields(float, (MAX_JOINTS,), "natural_mobility"),
        # Goal g has the serial chain of the links first_link[g] to first_link[g + 1] - 1.
        *fields(np.uint64, (MAX_GOALS + 1,), "first_link"),
        *fields(np.uint64, (MAX_LINKS,), "coordinate"),
        *fields(np.uint8, (MAX_LINKS,), "prismatic"),
        *fields(float, (MAX_LINKS,), "multiplier offset"),
        *fields(float, (MAX_LINKS, 3, 3), "rotation"),
        *fields(float, (MAX_LINKS, 3), "translation"),
        *fields(float, (MAX_GOALS, 4, 4), "tool"),
        # Tolerances by goal, POSITION or ROTATION, and axis. Unless `per_axis`, the first one
        # bounds the norm. `shaped` goals have slack worth using, `free_axis` is -1 if none.
        *fields(float, (MAX_GOALS, 2, 3), "tolerance"),
        *fields(np.uint8, (MAX_GOALS, 2), "per_axis"),
        *fields(np.uint8, (MAX_GOALS,), "shaped"),
        *fields(np.int64, (MAX_GOALS,), "free_axis"),
        # The request.
        *fields(float, (MAX_GOALS, 4, 4), "target"),
        *fields(float, (MAX_JOINTS,), "seed posture given_posture weight max_step"),
        # The search, and the bounds in force.
        *fields(np.int64, (), "attempts restarts iterations"),
        *fields(float, (), "best_cost"),
        *fields(float, (MAX_JOINTS,), "q best lower upper before_step before_posture"),
        # The state at q.
        *fields(np.bool_, (), "within"),
        *fields(float, (), "position_error rotation_error"),
        *fields(float, (MAX_LINKS, 3), "axis origin"),
        *fields(float, (MAX_GOALS, 3), "tip"),
        *fields(float, (MAX_GOALS, 2, 3, 3), "row_map"),
        *fields(float, (MAX_ROWS,), "error dual"),
        *fields(float, (MAX_JOINTS, MAX_ROWS), "columns"),
        # One step.
        *fields(float, (MAX_JOINTS,), "step bias mobility"),
        *fields(float, (MAX_ROWS, MAX_ROWS), "gram"),
        # The closed form: the axes and the tool with every joint at zero, and its solutions.
        *fields(np.int64, (), "family shift branches"),
        *fields(np.bool_, (), "singular"),
        *fields(float, (6, 3), "zero_axis zero_point loop_axis loop_point"),
        *fields(float, (4, 4), "zero_tool"),
        *fields(float, (6, 2), "loop_seed"),
        *fields(float, (4, 2, 2), "pairs"),
        *fields(np.complex128, (4,), "roots"),
        *fields(float, (MAX_BRANCHES * 6,), "branch_sine branch_cosine branch_angle"),
        *fields(float, (MAX_BRANCHES,), "branch_distance"),
        *fields(float, (ANSWER_Q + MAX_JOINTS,), "answer"),
        # Sampled configurations with their poses, to restart from.
        *fields(np.bool_, (), "has_table"),
        *fields(np.int32, (), "last_rank"),
        *fields(np.int32, (TABLE_SIZE,), "rank"),
        *fields(np.float32, (TABLE_SIZE,), "score"),
        *fields(np.float32, (POSE_FEATURES + MAX_JOINTS,), "wanted"),
        *fields(np.float32, (POSE_FEATURES + MAX_JOINTS, TABLE_SIZE), "table"),
    ],
    align=True,
)
