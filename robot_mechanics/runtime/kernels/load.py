"""The load: the torque that was sent and that the model does not explain.

Part of it is no weight, but friction and rotor inertia that the model lacks. Braking without states
must not keep that part, or it would drive the arm on. It shows in how the load changes with the
direction of motion and with the acceleration, and is fitted to those by least squares.
"""

import math

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.control.kernels.joints import joint_friction
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.loop import time_response
from robot_mechanics.runtime.kernels.mechanics import LIKE_A_WEIGHT, looks_like_weight
from robot_mechanics.runtime.kernels.record import RUNNING, WATCHING, Record
from robot_mechanics.runtime.kernels.timing import time_slides

TORQUE, DIRECTION, SPEEDING = range(3)  # the rows of `felt`, `smooth` and `drift`
BANDWIDTH = 50.0  # rad/s, of `felt`
_SMOOTHING, _DRIFT_TIME = 0.03, 0.2  # s
_STEADY_TIME = 0.05  # s
_MOVING, _DRIVEN = 0.02, 0.005  # rad/s or m/s, of a joint and of its reference
_JUST_TURNED = 0.3  # between a direction and its drift
# Sums of squares: what the fit remembers at most, and what it needs before it believes anything.
_MEMORY, _DOUBT_OF_DRAG, _DOUBT_OF_ROTOR = 2.0, 0.003, 0.03
_TELLING_MOTION = 0.6
_HEAVIEST_ROTOR = 4.0  # times the usual one
BARE, _NOT_BARE = 0.4, 0.8  # of `gearing`
_SLIDING_SHARE = 0.8  # of the fitted drag, which breaking away makes too large
_ODD_LOAD, BARE_FRICTION = 0.5, 0.15  # of `stiction`
_LACKING_UNDER_WEIGHT = 0.4  # of the modelled friction, at most
_LASTING = 2.0  # s
_LEADING = 0.25  # of `stiction`
_LED_TIME = 1.0  # s; a hand that has sped the arm up will also slow it down


@routine
def observe(w: Record) -> None:
    """Take the step from `last_v` to `v`."""
    free = not (w.strained or w.yielding)
    steady, moves, driven = free, False, False
    dt, needed = w.dt, w.probe[0]
    fast, smooth = -math.expm1(-BANDWIDTH * dt), share_of(dt, _SMOOTHING)
    slow = share_of(dt, _DRIFT_TIME)
    for j in range(w.dof):
        w.scratch[j] = (w.v[j] - w.last_v[j]) / dt
        driven |= abs(w.rows[1, j]) > _DRIVEN
        driven |= w.phase == WATCHING and abs(w.smooth_v[j]) > _MOVING  # by an unknown reference
    for j in range(w.dof):
        torque = 0.5 * (w.bias[j] + w.last_bias[j])
        torque += joint_friction(w.friction[j], 0.5 * (w.v[j] + w.last_v[j]))
        for i in range(w.dof):
            torque += w.mass[j, i] * w.scratch[i]
        needed[j] = torque
        # Friction holds a joint at rest with what it bore when the joint stopped.
        if abs(w.v[j]) > _MOVING:
            w.direction[j] = math.copysign(1.0, w.v[j])
        w.unexplained[j] = w.sent[j] - torque
        signals = w.unexplained[j], w.direction[j], w.scratch[j]
        for k in range(3):
            w.felt[k, j] += fast * (signals[k] - w.felt[k, j]) + 1e-100
            w.smooth[k, j] += smooth * (w.felt[k, j] - w.smooth[k, j])
            w.drift[k, j] += slow * (w.smooth[k, j] - w.drift[k, j])
        sudden = abs(w.felt[TORQUE, j] - w.smooth[TORQUE, j]) / w.stiction[j]
        steady, free = steady and sudden < 0.25, free and sudden < 1.0
        turned = w.direction[j] - w.drift[DIRECTION, j]
        moves |= abs(w.smooth_v[j]) > _MOVING or abs(turned) > 0.02
        free &= not _forget_contact(w, j)
    if not w.shown_quick:
        time_slides(w, needed)
    time_response(w, needed)
    # What moves a compliant arm that is asked to stand is a hand or a weight, and not its torque.
    free &= driven or not (w.compliant and w.phase == RUNNING)
    w.steady_for = w.steady_for + dt if steady else 0.0
    w.weighs = looks_like_weight(w, w.smooth[TORQUE], LIKE_A_WEIGHT)
    w.led_for = _LED_TIME if _is_led(w) else w.led_for - dt
    for j in range(w.dof):
        # Noise at rest would add up to an arm without rotors, and a hand to one with them.
        if free and moves and w.led_for <= 0.0:
            _fit(w, j)
        # An impact is no load, so what a stop keeps is the last load that was steady.
        if w.steady_for > _STEADY_TIME:
            _keep_load(w, j, driven)


@inline
def apart_from_drag(w: Record, j: int) -> tuple[float, float]:
    """The fit's sums of acceleration times itself and times the load, less what drag explains."""
    sums = w.moments
    like_drag = sums[1, j] / (sums[0, j] + _DOUBT_OF_DRAG)
    return sums[2, j] - like_drag * sums[1, j], sums[4, j] - like_drag * sums[3, j]


@inline
def rotor_evidence(w: Record, j: int) -> float:
    """How much the joint's motion has shown of a rotor that the model lacks, from 0 to 1."""
    return clip(apart_from_drag(w, j)[0] / _TELLING_MOTION, 0.0, 1.0) if w.usual_rotor[j] else 1.0


@inline
def fitted_rotor(w: Record, j: int) -> float:
    square, product = apart_from_drag(w, j)
    return product / (square + _DOUBT_OF_ROTOR)


@inline
def most_credible_rotor(w: Record, j: int) -> float:
    """Braking for more would reverse a light joint, and feedback for more would make it ring."""
    return float(min(_HEAVIEST_ROTOR * w.usual_rotor[j], w.mass[j, j] + 2.0 * w.proven_rotor[j]))


@inline
def may_be_geared(w: Record) -> float:
    """From 0, for an arm that has shown bare links, to 1."""
    return clip((w.gearing - BARE) / (_NOT_BARE - BARE), 0.0, 1.0)


@inline
def _forget_contact(w: Record, j: int) -> bool:
    """Until a joint strains, a wall that it sets out against is fitted as friction."""
    lingers = abs(w.smooth[TORQUE, j] - w.drift[TORQUE, j]) > w.stiction[j] and not w.weighs
    # The guard knows no reference, and so no strain.
    if lingers and (w.strained or (w.phase == WATCHING and abs(w.v[j]) < _MOVING)):
        w.drag[j] = 0.0
        for k in range(5):
            w.moments[k, j] = 0.0
    return bool(lingers)


@inline
def _is_led(w: Record) -> bool:
    """Whether a joint gains speed against its torque, which no rotor or friction can make it do."""
    led = False
    for j in range(w.dof):
        against = -w.direction[j] * w.smooth[TORQUE, j] > _LEADING * w.stiction[j]
        led |= against and abs(w.v[j]) > _MOVING and w.v[j] * w.smooth[SPEEDING, j] > 0.0
    return led and not w.weighs


@inline
def _keep_load(w: Record, j: int, driven: bool) -> None:
    """Without what friction and acceleration have added. What may be a hand has to last first.

    So has the torque that builds up against friction, before and as a joint breaks away.
    """
    kept, acceleration = w.kept_load[j], w.smooth[SPEEDING, j]
    load = w.smooth[TORQUE, j] - _SLIDING_SHARE * w.drag[j] * w.smooth[DIRECTION, j]
    load -= w.rotor_estimate[j] * acceleration
    least = load - _hidden_rotor(w, j) * acceleration
    load = clip(kept, min(load, least), max(load, least))
    turned = abs(w.direction[j] - w.drift[DIRECTION, j]) > _JUST_TURNED
    sticks = driven and (abs(w.smooth_v[j]) < _MOVING or turned)
    large = abs(load) > _ODD_LOAD * w.stiction[j]
    if w.weighs:
        # Most friction is in the gears.
        large |= abs(load) > BARE_FRICTION * w.stiction[j] and not may_be_geared(w)
        odd = sticks and not large and (load - kept) * w.rows[1, j] > 0.0
    else:
        odd = sticks or large
    w.kept_load[j] += (share_of(w.dt, _LASTING) if odd else 1.0) * (load - kept)


@inline
def _hidden_rotor(w: Record, j: int) -> float:
    """How much more than `rotor_estimate` the motion so far leaves room for."""
    square, product = apart_from_drag(w, j)
    heaviest = _HEAVIEST_ROTOR * w.usual_rotor[j]
    possible = min((product + _DOUBT_OF_ROTOR * heaviest) / (square + _DOUBT_OF_ROTOR), heaviest)
    return float(may_be_geared(w) * max(possible - w.rotor_estimate[j], 0.0))


@inline
def _fit(w: Record, j: int) -> None:
    y = w.smooth[TORQUE, j] - w.drift[TORQUE, j]
    s = w.smooth[DIRECTION, j] - w.drift[DIRECTION, j]
    a = w.smooth[SPEEDING, j] - w.drift[SPEEDING, j]
    kept, sums = 1.0 - min(w.dt * s * s / _MEMORY, 1.0), w.moments
    products = s * s, s * a, a * a, s * y, a * y
    for k in range(5):
        sums[k, j] = kept * sums[k, j] + w.dt * products[k]
    w.rotor_estimate[j] = clip(fitted_rotor(w, j), 0.0, most_credible_rotor(w, j))
    drag = (sums[3, j] - sums[1, j] * w.rotor_estimate[j]) / (sums[0, j] + _DOUBT_OF_DRAG)
    # No friction is less than none. A weight that is taken up passes for a lack of it.
    modelled = joint_friction(w.friction[j], 1.0) - joint_friction(w.friction[j], 0.0)
    w.drag[j] = clip(
        drag, -(_LACKING_UNDER_WEIGHT if w.weighs else 1.0) * modelled, 0.6 * w.stiction[j]
    )
