"""Where the arm probably is while no state can be believed.

The model moves `q` and `v` on under the torque that is really sent, so the brake that acts on them
allows for the torque and rate limits. Friction counts only against a torque that drives a joint on:
the brake does not rely on it.
"""

from robot_mechanics._kernels.compiling import inline, routine
from robot_mechanics._kernels.matrices import clip
from robot_mechanics.control.kernels.joints import joint_friction
from robot_mechanics.runtime.kernels import causes
from robot_mechanics.runtime.kernels.completion import part_of
from robot_mechanics.runtime.kernels.inertia import geared
from robot_mechanics.runtime.kernels.load import (
    SPEEDING,
    TORQUE,
    may_be_geared,
    most_credible_rotor,
    rotor_evidence,
)
from robot_mechanics.runtime.kernels.mechanics import (
    MUCH_LIKE_A_WEIGHT,
    accelerate,
    evaluate_model,
    factorise_mass,
    is_light,
    looks_like_weight,
)
from robot_mechanics.runtime.kernels.record import WATCHING, Record
from robot_mechanics.runtime.kernels.reference import room
from robot_mechanics.runtime.kernels.sensing import note_doubt

_LONGEST_STEP = 0.03  # s
_STEPS_AVERAGED = 8
_MOST_PARTS = 12  # of a long step
_LEAST_STILLNESS, _LONGEST_STILL_STRAIN = 0.02, 0.06  # s
_FASTEST_UNSEEN = 0.6  # rad/s or m/s; the joint may as well be held, and then gets the brake
_FARTHEST_UNSEEN = 0.3  # rad or m; or it gets the weight of a posture far from its own
_OWN_RISE = 0.1  # s in which the last command may still speed the arm up
_FOREIGN_RISE = 0.02  # s, the same for a controller that goes on speaking
_SLIDING, _SLOW = 0.02, 0.2  # rad/s or m/s
_BRAKING = 0.2  # of `stiction`
_OF_A_LEANING = 0.75
_COASTING_TIME = 0.4  # s, of a joint that is braked for too little inertia
_USUAL_NOISE, _NOISE_GAIN = 0.01, 150.0  # rad/s or m/s, and 1/s: more shows in the felt torque
_IMMOVABLE = 1e9  # an inertia


@routine
def go_blind(w: Record) -> None:
    """Fix the load to be borne, and the inertia to be braked, from here on."""
    w.blind, w.blind_step = True, w.usual_step
    for j in range(w.dof):
        w.seen[j], w.wound[j], w.overwound[j] = False, 0.0, 0.0
        # Friction can pass for a rotor, and braking for that would reverse a bare joint.
        w.rotor_estimate[j] *= may_be_geared(w)
        # A load that is no weight may be friction, and all of it would drive the joint on.
        leans = abs(w.smooth_v[j]) < _SLIDING or w.smooth_v[j] * w.kept_load[j] > 0.0
        leans &= not (w.weighs or w.unseen_v[j])
        load = w.kept_load[j] * (_OF_A_LEANING if leans else 1.0)
        w.coast_load[j] = load + joint_friction(w.friction[j], 0.0)
        if w.unseen_v[j]:  # the load has since been taken from a position that may be stale
            w.coast_load[j] += w.load_at_stop[j] - w.kept_load[j]
            w.kept_load[j] = w.load_at_stop[j]
        w.error_before[j] = w.rows[0, j] - w.q[j]
        w.q[j] += w.unseen_q[j]
        w.v[j] += w.unseen_v[j]
        w.unseen_q[j] = w.unseen_v[j] = 0.0
        if abs(w.v[j]) < _SLIDING:
            _assume_rotor(w, j)
        elif room(w, j, w.q[j], w.v[j]) < _COASTING_TIME * abs(w.v[j]):
            _fear_rotor(w, j)


@inline
def _assume_rotor(w: Record, j: int) -> None:
    """A joint at rest shows no rotor, and as a bare link its model would race away.

    Its momentum stays, so that a joint that really is bare is braked no harder for it.
    """
    rotor = max(w.rotor_estimate[j], geared(w) * w.usual_rotor[j])
    if rotor > w.rotor_estimate[j]:
        w.v[j] *= (w.mass[j, j] + w.rotor_estimate[j]) / (w.mass[j, j] + rotor)
        w.rotor_estimate[j] = rotor


@inline
def _fear_rotor(w: Record, j: int) -> None:
    """For a joint that nears a limit, from which too much braking only turns it away.

    What such a rotor took to gain speed has hidden as much of the load that drives it.
    """
    unknown = may_be_geared(w) * (1.0 - rotor_evidence(w, j))
    more = max(min(unknown * w.usual_rotor[j], w.mass[j, j]) - w.rotor_estimate[j], 0.0)
    w.rotor_estimate[j] += more
    if w.weighs and w.v[j] * w.drift[SPEEDING, j] > 0.0 > w.v[j] * w.coast_load[j]:
        w.coast_load[j] -= more * w.drift[SPEEDING, j]


@inline
def _added_friction(w: Record, j: int, old_v: float, new_v: float) -> float:
    return joint_friction(w.friction[j], new_v) - joint_friction(w.friction[j], old_v)


@routine
def predict(w: Record, dt: float) -> None:
    """Move the joints on that were not `seen`. A torque that stood long may have turned them."""
    parts = min(1 + int(dt / _LONGEST_STEP), _MOST_PARTS)
    for part in range(parts):
        if part:
            evaluate_model(w)
        _move_on(w, dt / parts)
    w.blind_step += (min(dt, _LONGEST_STEP) - w.blind_step) / _STEPS_AVERAGED


@routine
def _move_on(w: Record, dt: float) -> None:
    change, rotors, step = w.scratch, w.probe[0], min(dt, _LONGEST_STEP)
    for j in range(w.dof):
        if w.seen[j]:  # a rotor that was only assumed must not become a gain
            w.rotor_estimate[j] = min(w.rotor_estimate[j], most_credible_rotor(w, j))
        rotors[j] = _IMMOVABLE if w.seen[j] else w.rotor_estimate[j]
        torque = w.sent[j] - w.bias[j] - w.coast_load[j]
        friction = _added_friction(w, j, 0.0, w.v[j])
        change[j] = (torque - part_of(torque, friction)) * step
        for i in range(w.dof):
            change[j] -= w.seen[i] * w.mass[j, i] * (w.v[i] - w.last_v[i])
    factorise_mass(w, rotors)
    accelerate(w, change)
    # A live controller brakes by its own idea of the load, which is not quite the guard's.
    rises = w.silence < (_FOREIGN_RISE if w.phase == WATCHING and w.spoken else _OWN_RISE)
    for j in range(w.dof):
        if w.seen[j]:
            continue
        # The brake must not chase a speed that only the model has.
        most = max(abs(w.v[j]) + abs(change[j]) * rises, _SLOW)
        v = clip(w.v[j] + change[j], -most, most)
        q = w.q[j] + 0.5 * (w.v[j] + v) * dt
        w.q[j] = clip(q, min(w.lower[j], w.q[j]), max(w.upper[j], w.q[j]))
        w.v[j] = v if w.q[j] == q else 0.0
        if w.doubt == causes.UNMOVED and not w.leapt[j]:
            w.q[j] = clip(w.q[j], w.raw_q[j] - _FARTHEST_UNSEEN, w.raw_q[j] + _FARTHEST_UNSEEN)


@routine
def notice_no_answer(w: Record) -> bool:
    """Whether a position has not changed in its last bit, under more torque than friction holds.

    The joint may be held, or its driver may repeat old values while it moves unseen. Until that is
    clear, `unseen_q` and `unseen_v` follow the motion that it would have made.
    """
    a, rotors, moving, suspect, found = w.scratch, w.probe[0], False, False, False
    pushed, sticks = 0, False
    for j in range(w.dof):
        moving |= w.rows[1, j] != 0.0
        pushed += abs(w.felt[TORQUE, j] - w.kept_load[j]) > 0.5 * w.stiction[j]
        sticks |= w.still_for[j] != 0.0 and w.rows[1, j] != 0.0
    # The reaction to a joint that speeds up unseen is somewhat like a weight too.
    weighs = sticks and w.weighs and looks_like_weight(w, w.smooth[TORQUE], MUCH_LIKE_A_WEIGHT)
    for j in range(w.dof):
        a[j], rotors[j] = 0.0, _IMMOVABLE
        if not (w.still_for[j] and (w.rows[1, j] != 0.0 or (moving and w.all_still))):
            w.unseen_q[j] = w.unseen_v[j] = 0.0
            w.load_at_stop[j], w.torque_at_stop[j] = w.kept_load[j], w.felt[TORQUE, j]
            continue
        # What the joint lost in speed when it seemed to stop counts as torque that it did not get.
        friction = _added_friction(w, j, w.v[j], w.v[j] + w.unseen_v[j])
        a[j] = w.unexplained[j] - w.torque_at_stop[j] - friction
        rotors[j], suspect = max(w.rotor_estimate[j], w.rotor[j]), True
        push = w.felt[TORQUE, j] - w.torque_at_stop[j]
        # A joint that was sliding this way has overcome its friction already, unless it was being
        # braked: a rotor that the model lacks then drove it.
        slid = w.speed_at_stop[j] > _SLIDING and push * w.direction[j] > 0.0
        braking = (w.load_at_stop[j] - w.torque_at_stop[j]) * w.direction[j]
        slid &= braking < _BRAKING * w.stiction[j]
        # A weight or a hand may hold one joint still, but shows in others too.
        telling = w.all_still or w.jittered[j] or not (weighs or pushed > 1)
        most = (0.6 if slid else 1.0) if telling else 2.0
        # At the bound on feedback the torque rises no further, so waiting would tell nothing.
        strains = min(w.strained_for, w.still_for[j]) > _LONGEST_STILL_STRAIN
        if w.all_still and strains and not (is_light(w, j) or w.weighs):
            push, most = w.felt[TORQUE, j] - w.load_at_stop[j], 0.5
        noise = _NOISE_GAIN * w.mass[j, j] * max(w.v_noise[j] - _USUAL_NOISE, 0.0)
        if abs(push) > most * w.stiction[j] + noise and w.still_for[j] > _LEAST_STILLNESS:
            found |= not note_doubt(w, causes.UNMOVED, j, push, 0.0)
            w.all_were_still = w.all_still
    if suspect:
        factorise_mass(w, rotors)
        accelerate(w, a)
        for j in range(w.dof):
            if rotors[j] < _IMMOVABLE:
                w.unseen_v[j] = clip(w.unseen_v[j] + a[j] * w.dt, -_FASTEST_UNSEEN, _FASTEST_UNSEEN)
                w.unseen_q[j] += w.unseen_v[j] * w.dt
    return found and w.doubt == causes.UNMOVED
