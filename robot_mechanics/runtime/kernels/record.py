"""The one record that holds an arm's model, settings and state. In the kernels it is called `w`.

Only the trajectory lies outside it, in the array `path`, so that a long one is handed over without
a copy. Arrays have room for more joints than the arm has; the first `dof` entries count.
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np

from robot_mechanics._kernels.compiling import inline
from robot_mechanics._kernels.matrices import clip
from robot_mechanics._kernels.motion import ROWS
from robot_mechanics._kernels.records import fields
from robot_mechanics.control.kernels.feedback import GAIN_ROWS
from robot_mechanics.control.kernels.joints import FRICTION_COLUMNS
from robot_mechanics.model.tree import BODY

Record: TypeAlias = Any

LEAST_ROOM = 16  # moving joints; every arm up to this size shares one compiled cycle
ORDER = 4  # the reference has q and this many derivatives
STEP_BLOCK = 16
# Cycles. Tables are arrays, because an index into a tuple can raise.
LAGS = np.array([0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34, 45, 60])
HISTORY = 64
FRICTION_TERMS = 4
SLIDE_COLUMNS = FRICTION_TERMS + 1 + len(LAGS)
SUBTREE_ROWS = 10

WAITING, RUNNING, STOPPED, WATCHING = range(4)  # `phase`; only the guard watches
HOLDING, FOLLOWING, SERVOING, BRAKING, RECOVERING = range(5)  # `mode`
STILL, PATH, BRAKE, DAMP, STREAM, CHUNK = range(6)  # `source` of the reference
EFFORT, POSITION, VELOCITY = range(3)  # `output`: what the `command` is
SPEED, ACCELERATION, JERK = range(3)  # the rows of the generator's limits


@inline
def inside(w: Record, j: int, q: float) -> float:
    """The nearest position that keeps the margin."""
    return clip(q, w.inner_limits[0, j], w.inner_limits[1, j])


def room_for(bodies: int) -> int:
    return max(LEAST_ROOM, 1 << (bodies - 1).bit_length())


@cache
def layout(room: int) -> np.dtype[Any]:
    def counts(names: str) -> list[tuple[Any, ...]]:
        return fields(np.int64, (), names)

    def flags(names: str) -> list[tuple[Any, ...]]:
        return fields(np.bool_, (), names)

    def numbers(names: str) -> list[tuple[Any, ...]]:
        return fields(float, (), names)

    def joints(names: str, *rows: int) -> list[tuple[Any, ...]]:
        return fields(float, (*rows, room), names)

    model = [
        *counts("dof body_count"),
        *fields(BODY, (room,), "bodies"),
        # Each body's mass and first moment as the robot's own gravity compensation has them.
        *fields(float, (room, 4), "told"),
        *fields(float, (3,), "gravity"),
        *fields(float, (room, FRICTION_COLUMNS), "friction"),
        *joints("wraps lower upper velocity_limit top_speed stiction usual_rotor"),
        *joints("approach", 3),  # as `Limits._approach`
    ]
    settings = [
        *counts("output"),
        *flags("adds_gravity brakes_hard fenced"),
        *numbers("stream_timeout servo_lag"),
        *joints("stream_limits", 3),
        *joints("inner_limits", 2),
        *joints("servo_tolerance"),
        *numbers("margin recovery_range state_timeout release_speed stop_damping"),
        *numbers("driver_period driver_delay"),
        *joints("fastest torque_limit torque_rate deceleration largest_error collision_torque"),
        *joints("gains stop_gains", GAIN_ROWS),
        *joints("friction_share"),
        # What kind of law is chosen. One that is `hosted` runs between the cycle's halves.
        *flags("hosted compliant follows presses needs_motors limp"),
        *numbers("law_damping"),
    ]
    exchange = [
        *joints("given_q given_v motor_q motor_v target_q target_v cleared"),
        *joints("fence", 2),
        *flags("motors_given"),
        # What a host may know better than `t` tells: the time for which it has had no state,
        # and the step between the driver's last two states, answered or not.
        *numbers("waited spacing"),
        *joints("law_torque law_feedforward law_applied foreign_command command"),
        *flags("taken_over news diverted"),
    ]
    handover = [
        *flags("deferring sampled unguarded spoken"),
        *counts("borne_out"),
        *numbers("guard_silence"),
    ]
    sensing = [
        *flags("blind has_motors motors_good all_still all_were_still halted observed"),
        *counts("doubt doubt_joint samples were_moving"),
        *numbers("doubt_value doubt_before doubted_for called_at sampled_at seen_at silence"),
        *numbers("dt pending motor_silence"),
        *joints("q v last_q last_v raw_q raw_v estimated_v smooth_v quantum q_noise slip owed"),
        *joints("speed_at_stop still_for seen frozen_for leapt settling distrust"),
        *joints("restless calm raw_change last_move jitter jittered wound overwound"),
        *joints("hum hummed"),
        *joints("last_motor_q last_motor_v link_at_motor_change twist"),
        *joints("unseen_q unseen_v load_at_stop torque_at_stop error_before"),
    ]
    loop = [
        *flags("period_known on_probation"),
        *counts("steps recent_count lag_index reversals cycles"),
        *numbers("period usual_step delay matched_delay softness slow_for catch_up"),
        *numbers("needed_power since_reversal quiet_for probation arrears lasting_arrears"),
        *numbers("unseen_delay overrun blind_step"),
        *joints("last_press"),
        *fields(float, (STEP_BLOCK,), "recent_steps"),
        *fields(float, (2, len(LAGS)), "lag_sums"),
        *joints("needed_filter sent_filter", 3),
        *joints("last_peak last_heave heave_age"),
        *joints("sent_history", HISTORY),
    ]
    timing = [
        *flags("shown_quick"),
        *counts("timed_step"),
        *numbers("first_delay slid_for"),
        *joints("slide_samples"),
        *joints("torque_history", HISTORY),
        *fields(float, (SLIDE_COLUMNS,), "slide_row"),
        *fields(float, (room, SLIDE_COLUMNS), "slide"),
        *fields(float, (room, FRICTION_TERMS, SLIDE_COLUMNS), "slide_fit"),
        *fields(float, (room, FRICTION_TERMS), "slide_squares"),
        *fields(float, (room, 2, SLIDE_COLUMNS), "slide_sums"),
        *fields(float, (room, len(LAGS)), "misfit"),
        *fields(float, (len(LAGS),), "past_misfit"),
    ]
    mechanics = [
        *fields(float, (room, ROWS, 3), "motion"),
        *fields(float, (room, SUBTREE_ROWS, 3), "subtree"),
        *fields(float, (room, room), "mass factor"),
        *joints("bias last_bias weight added"),
    ]
    reference = [
        *counts("source"),
        *numbers("elapsed clock clock_start goal_start first_rate last_rate ramp_time end"),
        *numbers("join_start join_time least_speed slowed_at"),
        *flags("paused"),
        *joints("anchor brake_v brake_time brake_start urgent join_switch"),
        *joints("join_from join_limits", 3),
        *joints("rows shown probe", ORDER + 1),
    ]
    pursuit = [
        *flags("doubted_target"),
        *numbers("held_back_for stress"),
        *joints("limits", 3),
        *joints("last_target last_target_v target_age target_period target_rate"),
        *joints("aim aim_from lead rest sag"),
    ]
    servoed = joints("recent_speed correction")
    goal = [
        *flags("has_goal"),
        *counts("outcome missed_row missed_joint"),
        *numbers("goal_time missed_by missed_bound"),
        *joints("path_tolerance goal_tolerance", 2),
    ]
    supervisor = [
        *counts("phase mode cause fault_joint"),
        *numbers("fault_value fault_bound fault_speed yield_left settle_left"),
        *flags("yielding stood sank"),
        *joints("yield_from contact_free pressed_for"),
    ]
    torque = [
        *flags("takes_torque_over saturated"),
        *numbers("blend_left"),
        *joints("sent wanted unbounded nominal last_feedback held blend integral scratch"),
    ]
    load = [
        # Rows: the torque that the model does not explain, the direction, and the acceleration.
        *joints("felt smooth drift", 3),
        *joints("moments", 5),
        *joints("unexplained direction drag rotor_estimate kept_load coast_load"),
        *numbers("steady_for led_for"),
        *flags("weighs"),
    ]
    strain = [
        *flags("strained"),
        *counts("failed_catches strained_joint"),
        *numbers("strained_for obeyed_for leapt_ago returning_for"),
        *joints("unproven proven long_proven borne catch taut excess"),
    ]
    weighing = [
        *flags("sinks"),  # as the last easing of the torque has shown
        *numbers("dragged stalled_for eased_for"),
        *joints("down least_sinking"),
    ]
    stiffening = [
        *flags("overpowered"),
        *numbers("lag_on_trial gearing"),
        *joints("carried lately_carried"),
        *joints("rotor growth proven_rotor most_rotor stuck_for excused_error calm_push peak_push"),
        *joints("calm_v calm_lag v_noise last_change jolt"),
        *joints("swing last_swing swing_time last_swing_time swings growing dragged_for"),
    ]
    parts = model, settings, exchange, sensing, loop, mechanics, reference, goal, supervisor
    every = (*parts, handover, pursuit, servoed, torque, load, strain, weighing, stiffening, timing)
    return np.dtype([field for part in every for field in part], align=True)
