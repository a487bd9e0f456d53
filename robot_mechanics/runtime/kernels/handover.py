"""Going on from the torque that the guard has sent, or the controller that it watches."""

from robot_mechanics._kernels.compiling import inline
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.runtime.kernels.load import TORQUE
from robot_mechanics.runtime.kernels.loop import HANDING_OVER
from robot_mechanics.runtime.kernels.mechanics import (
    LIKE_A_WEIGHT,
    MUCH_LIKE_A_WEIGHT,
    looks_like_weight,
)
from robot_mechanics.runtime.kernels.record import STOPPED, WATCHING, Record
from robot_mechanics.runtime.kernels.reference import arm_rests

_STATES_IN_A_ROW = 10
_LATE, _PROMPT = 1.5, 2.5  # of the driver's periods
_LONGEST_SILENCE = 0.05  # s; after it the guard is taken to be gone


@inline
def defers_to_guard(w: Record, given: bool, believed: bool, passed: float) -> bool:
    """A controller that was away knows less than the guard, until states bear each other out.

    One that is still starved could not take the guard's braking torque away again, so it waits
    until the arm rests.
    """
    if not w.deferring:
        if not (w.taken_over and passed > _LATE * w.period and w.steps >= HANDING_OVER):
            return False
        w.borne_out = 0
    w.guard_silence = 0.0 if w.taken_over else w.guard_silence + passed
    if given:
        able = passed < _PROMPT * w.period or arm_rests(w)
        w.borne_out = w.borne_out + 1 if believed and able else 0
    w.deferring = w.borne_out < _STATES_IN_A_ROW and w.guard_silence < _LONGEST_SILENCE
    w.taken_over = not w.deferring
    return bool(w.deferring)


@inline
def contradicts_guard(w: Record) -> bool:
    """Whether a first position is exactly zero, and the guard's torque is not that of the posture.

    The guard has seen such a position leap. A new controller has nothing else to tell it by.
    """
    zero, far = False, False
    for j in range(w.dof):
        w.scratch[j] = w.foreign_command[j] + w.added[j] - w.bias[j]
        zero, far = zero or w.q[j] == 0.0, far or abs(w.scratch[j]) > 0.5 * w.stiction[j]
    guarded = w.taken_over and not w.unguarded
    return guarded and zero and far and not looks_like_weight(w, w.scratch, MUCH_LIKE_A_WEIGHT)


@inline
def adopt_foreign_command(w: Record) -> None:
    """Of two commands that crossed, either may be on the motors. Their mean is near to both."""
    crossed, w.spoken = w.phase != WATCHING and w.steps > 0, False
    for j in range(w.dof):
        w.spoken |= w.foreign_command[j] != w.command[j]
        crossed &= abs(w.foreign_command[j] - w.command[j]) < 2.000001 * w.torque_rate[j] * w.period
    for j in range(w.dof):
        w.command[j] = w.foreign_command[j] + 0.5 * crossed * (w.command[j] - w.foreign_command[j])
        w.sent[j] = w.command[j] + w.added[j]
        w.foreign_command[j] = w.command[j]  # A cycle without a state adopts it once more.


@inline
def go_on_from_foreign_torque(w: Record) -> None:
    """What another controller holds a resting arm with is its load. Its braking is not.

    Nor is what it strains with against a hand, so that is left to die away.
    """
    if not arm_rests(w):
        return
    w.takes_torque_over = True
    for j in range(w.dof):
        w.scratch[j] = w.sent[j] - w.bias[j]
    weighs = looks_like_weight(w, w.scratch, LIKE_A_WEIGHT)
    for j in range(w.dof):
        most = max(w.stiction[j], abs(w.long_proven[j]))
        load = w.scratch[j] if weighs else clip(w.scratch[j], -most, most)
        if w.steps < HANDING_OVER:  # a new controller has had no chance to prove any load
            w.proven[j] = load
        w.felt[TORQUE, j] = w.smooth[TORQUE, j] = w.drift[TORQUE, j] = w.kept_load[j] = load
        w.held[j] = load if w.phase == STOPPED else 0.0
