"""What an arm's motion and its load show of the inertia that its description lacks.

One joint's fit needs brisk motion to tell a rotor from friction. But if one joint has a rotor then
all have, so all fits are pooled in `gearing`: 0 for a simulator's bare links, and 1 or more for the
rotors of a real arm. A weight brings inertia too, since its torque tells its mass.
"""

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.completion import share_of
from robot_mechanics.runtime.kernels.load import (
    BARE_FRICTION,
    TORQUE,
    apart_from_drag,
    may_be_geared,
)
from robot_mechanics.runtime.kernels.record import RUNNING, STOPPED, Record

UNKNOWN_GEARING = 1.0
_NOT_GEARED, _GEARED = 1.2, 1.7  # of `gearing`
_DOUBT = 0.015  # (rad/s^2)^2 s of motion, which counts as much as the first guess
_INERTIA_PER_TORQUE = 0.016  # s^2; that of a weight 16 cm from the axis
_LEAST_WEIGHT = 0.1  # of `stiction`
_WEIGHT_MEMORY = 0.5  # s; a bound that followed the load at once would keep a joint bobbing
_LEEWAY = 2.5  # times a weight's inertia, which a bare joint may be given
# What a bare joint may be given against its friction: of its own inertia, and of the usual rotor.
_OF_OWN, _OF_USUAL = 2.0, 0.15
_HELD = 0.05  # s of strain, after which it is a hand that takes more than that friction


@routine
def judge_inertia(w: Record) -> None:
    shown, evidence = _DOUBT * UNKNOWN_GEARING, _DOUBT
    kept = 1.0 - share_of(w.dt, _WEIGHT_MEMORY)
    w.overpowered = False
    for j in range(w.dof):
        beyond_friction = abs(w.smooth[TORQUE, j]) > BARE_FRICTION * w.stiction[j]
        w.overpowered |= beyond_friction and w.strained_for > _HELD and not w.weighs
        if w.usual_rotor[j] == 0.0:
            continue
        square, product = apart_from_drag(w, j)
        shown, evidence = shown + product / w.usual_rotor[j], evidence + square
        weight = w.weighs * max(abs(w.smooth[TORQUE, j]) - _LEAST_WEIGHT * w.stiction[j], 0.0)
        w.carried[j] = _INERTIA_PER_TORQUE * weight
        # In a stop it is more often a hand, so only a weight that has come back is remembered.
        sure = max(weight * (w.phase == RUNNING), w.weighs * abs(w.proven[j]))
        w.lately_carried[j] = max(_INERTIA_PER_TORQUE * sure, kept * w.lately_carried[j] + 1e-100)
    if w.steady_for > 0.0 and w.phase != STOPPED:
        # A weight that is taken up misleads the fit, and takes no rotors away.
        kept_gears = w.weighs and w.gearing >= _GEARED
        w.gearing = max(shown / evidence, _GEARED) if kept_gears else shown / evidence


@inline
def geared(w: Record) -> float:
    """How clearly the arm has shown rotors, from 0 to 1."""
    return clip((w.gearing - _NOT_GEARED) / (_GEARED - _NOT_GEARED), 0.0, 1.0)


@inline
def bearable_rotor(w: Record, j: int) -> float:
    """Stiffness for more than this would fling a bare joint when a hand or a wall lets it go."""
    needed = w.phase == RUNNING and not w.overpowered
    own = min(_OF_OWN * w.mass[j, j], _OF_USUAL * w.usual_rotor[j]) if needed else 0.0
    carried = max(w.lately_carried[j], w.carried[j])
    return float(own + _LEEWAY * carried + may_be_geared(w) * w.usual_rotor[j])


@inline
def weaken(w: Record, j: int, rotor: float) -> None:
    """Lower a joint's rotor on trial, but not so far that it would drop its weight."""
    w.rotor[j] = min(w.rotor[j], max(rotor, w.carried[j]))
