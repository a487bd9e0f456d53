"""From the reference to the command: the compiled laws, and the limits that every torque passes."""

import math

from robot_mechanics._kernels.compiling import inline, is_finite, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.control.kernels.feedback import KD, KP, computed_torque
from robot_mechanics.control.kernels.joints import falls_short, joint_friction
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.mechanics import times_mass
from robot_mechanics.runtime.kernels.record import CHUNK, DAMP, ORDER, RUNNING, STREAM, Record
from robot_mechanics.runtime.kernels.reference import RESTING_SPEED, room
from robot_mechanics.runtime.kernels.stiffening import gentle_pull
from robot_mechanics.runtime.kernels.stopping import damping_of

BLEND_TIME = 0.3  # s in which a difference in torque between two laws dies away
_OUTRUN, _HURRY = 0.25, 8.0  # rad/s or m/s beyond the reference, and how much sooner it then does
_LONGEST_STEP = 0.02  # s of integration, so that a pause in the loop is no kick
_LEAST_FEEDBACK = 0.1  # the share that remains even if a joint cannot bear the weight
# Feedback across a spring can be unstable, so an elastic arm is held by its motors, or else softly.
_LINK_SIDE_SOFTNESS = 0.35
_BLIND_DAMPING = 30.0  # 1/s
_DRIFT = 0.4  # rad/s or m/s; below it a joint that can be seen is held by a spring too
_MOST_WOUND, _UNWINDING = 0.04, 0.02  # rad or m, and s


@routine
def show_reference(w: Record) -> None:
    """Fill `shown`: the reference as a law is to see it, nearer to the arm if the loop is slow."""
    soft = _softness(w)
    for j in range(w.dof):
        for k in range(ORDER + 1):
            w.shown[k, j] = w.rows[k, j]
        q, v = w.q[j], w.v[j]
        if w.phase != RUNNING and w.motors_good:
            q, v = w.last_motor_q[j] - w.twist[j], w.last_motor_v[j]
        elif soft == 1.0 and w.source != DAMP:
            continue
        w.shown[0, j] = w.q[j] + soft * soft * (w.rows[0, j] - q)
        w.shown[1, j] = w.v[j] + soft * (w.rows[1, j] - v)
        if w.source == DAMP:
            usual = w.stop_gains[KD, j]
            w.shown[0, j] = w.q[j]
            w.shown[1, j] = w.v[j] - soft * v * damping_of(w, j, usual) / usual


@routine
def run_law(w: Record) -> None:
    """Fill `wanted` from the hosted law's torque, or by computed torque."""
    running = w.phase == RUNNING
    hosted, gains = running and w.hosted, w.gains if running else w.stop_gains
    if not hosted:
        dt = 0.0 if w.saturated else min(w.dt, _LONGEST_STEP)
        computed_torque(w.mass, w.bias, gains, w.shown, w.q, w.v, dt, w.integral, w.wanted[: w.dof])
    stiffens = not running or not (w.compliant or w.needs_motors)
    for j in range(w.dof):
        friction = w.friction_share[j] * joint_friction(w.friction[j], w.rows[1, j])
        w.nominal[j] = w.bias[j] + friction + (w.law_feedforward[j] if hosted else 0.0)
        for i in range(w.dof):
            w.nominal[j] += w.mass[j, i] * w.rows[2, i]
        w.wanted[j] = w.law_torque[j] if hosted else w.wanted[j] + friction
        if stiffens:
            spring = w.stop_gains[KP, j] * (w.shown[0, j] - w.q[j])
            w.wanted[j] += w.rotor[j] * (spring + w.stop_gains[KD, j] * (w.shown[1, j] - w.v[j]))
        elif w.limp:
            w.wanted[j] += gentle_pull(w, j)
        if stiffens and w.source in (STREAM, CHUNK):
            # Streams accelerate harder than the bound on feedback would let it drive a rotor.
            w.wanted[j] += w.rotor_estimate[j] * w.rows[2, j]
            w.nominal[j] += w.rotor_estimate[j] * w.rows[2, j]
    _hand_over(w, running)


@routine
def brake_blindly(w: Record) -> None:
    """Fill `wanted` with the torque that brings the predicted state to rest, and keeps it there."""
    a, share, longest = w.scratch, 1.0, 0.0
    damping = min(_BLIND_DAMPING * w.softness, 0.5 / max(w.dt, 1e-9))
    for j in range(w.dof):
        speed, left = abs(w.v[j]), max(room(w, j, w.q[j], w.v[j]), 1e-3)
        most = max(w.deceleration[j], speed * speed / left)
        a[j] = -math.copysign(min(damping_of(w, j, damping) * speed, most), w.v[j])
    for j in range(w.dof):
        longest = max(longest, abs(times_mass(w, w.rotor_estimate, a, j)) / w.torque_rate[j])
    longest *= max(w.blind_step / w.period, 1.0)  # each command takes one step, however rare
    for j in range(w.dof):
        # The rate limit must be able to end the braking by the time that the joint is at rest.
        if abs(a[j]) * longest > 2.0 * abs(w.v[j]):
            share = min(share, math.sqrt(2.0 * abs(w.v[j]) / (abs(a[j]) * longest)))
    for j in range(w.dof):
        if w.seen[j]:
            _wind(w, j, 0.25 * damping**2)
        w.borne[j] = w.coast_load[j]
        w.wanted[j] = w.bias[j] + w.coast_load[j] + share * times_mass(w, w.rotor_estimate, a, j)


@routine
def send(w: Record) -> bool:
    """Move `command` towards `wanted`, less what the robot adds. False if that is not finite.

    Both limits hold all joints back alike. Otherwise a light joint would get its share of the
    torque without the heavy ones that it is meant to balance, and be flung about.
    """
    share, target = 1.0, w.scratch
    for j in range(w.dof):
        if not is_finite(w.wanted[j] - w.added[j]):
            return False
        base, limit = w.bias[j] + w.borne[j], w.torque_limit[j]
        if abs(base) < limit < abs(w.wanted[j]):
            spare = math.copysign(limit, w.wanted[j]) - base
            share = min(share, max(spare / (w.wanted[j] - base), _LEAST_FEEDBACK))
    # A driver checks the rate in each of its own cycles, however late this command is.
    pace, dt = 1.0, 0.0 if w.taken_over else min(w.dt, w.period)
    for j in range(w.dof):
        base, limit, torque = w.bias[j] + w.borne[j], w.torque_limit[j], w.wanted[j]
        if share < 1.0:
            torque = base + share * (torque - base)
        target[j] = clip(torque, -limit, limit) - w.added[j]
        change, most = abs(target[j] - w.command[j]), w.torque_rate[j] * dt
        if change > most:
            pace = min(pace, most / change)
    for j in range(w.dof):
        change, most = target[j] - w.command[j], w.torque_rate[j] * dt
        own_pace = pace
        # A joint that is flung already cannot wait until the heavy ones have shed their torque.
        if abs(w.v[j]) > w.fastest[j] and change * w.v[j] < 0.0:
            own_pace = min(most / abs(change), 1.0)
        w.command[j] = target[j] if own_pace == 1.0 else w.command[j] + own_pace * change
        w.sent[j] = w.command[j] + w.added[j]
    return True


@routine
def note_shortfall(w: Record) -> None:
    """Fill `law_applied`: the law's own torque, less what the limits have kept of the whole."""
    w.saturated = falls_short(w.sent[: w.dof], w.unbounded[: w.dof])
    for j in range(w.dof):
        w.law_applied[j] = w.law_torque[j] + w.sent[j] - w.unbounded[j]


@inline
def _wind(w: Record, j: int, stiffness: float) -> None:
    """A spring, since a wrong load would outlast any damping.

    What drags a joint far past the spring's end and then stands is a hand, which may let go.
    """
    v, wound = w.v[j], w.wound[j]
    if abs(v) < _DRIFT or v * wound < 0.0:
        wound = clip(wound + v * w.dt, -_MOST_WOUND, _MOST_WOUND)
    w.overwound[j] += abs(w.wound[j] + v * w.dt - wound)
    if w.overwound[j] > 0.5 * _MOST_WOUND and abs(v) < RESTING_SPEED:
        wound -= share_of(w.dt, _UNWINDING) * wound
        w.overwound[j] *= abs(wound) > 0.1 * _MOST_WOUND
    inertia = max(w.rotor_estimate[j], w.rotor[j]) + 0.3 * w.mass[j, j]
    w.coast_load[j] -= stiffness * inertia * (wound - w.wound[j])
    w.wound[j] = wound


@inline
def _softness(w: Record) -> float:
    lost_motors = w.phase != RUNNING and w.has_motors and not w.motors_good
    return min(w.softness, _LINK_SIDE_SOFTNESS) if lost_motors else w.softness


@inline
def _hand_over(w: Record, running: bool) -> None:
    """After a change of law the torque goes on from the last. A stop keeps the difference."""
    if w.takes_torque_over:
        w.takes_torque_over, lasting = False, not running and not w.taken_over
        w.blend_left = 0.0 if lasting else BLEND_TIME
        for j in range(w.dof):
            w.blend[j] = w.command[j] + w.added[j] - w.wanted[j] - (0.0 if lasting else w.held[j])
            if lasting:
                w.held[j] = w.last_feedback[j] - (w.wanted[j] - w.nominal[j])
    left = max(w.blend_left, 0.0) / BLEND_TIME
    drives = False
    for j in range(w.dof):
        drives |= w.blend[j] * (w.v[j] - w.rows[1, j]) > _OUTRUN * abs(w.blend[j])
        w.wanted[j] += w.held[j] + left * left * (3.0 - 2.0 * left) * w.blend[j]
        w.unbounded[j] = w.wanted[j]
    # A torque that speeds a joint up bears no load, and the new law may have no damping.
    w.blend_left -= w.dt * (_HURRY if drives else 1.0)
