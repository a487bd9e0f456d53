"""Trials in corners that are hard for the controller, and that the campaign seldom draws."""

import numpy as np

from support.faults import mishaps as bad
from support.faults.arm import described
from support.faults.campaign import BEGINS, draw, draw_mishap


def starved_release(seed):
    """The controller is starved just as a hand lets the arm go."""
    trial, rng = without_mishaps(seed)
    hand = _hand(rng, 0.25, [0.0, 0.1, 0.6], np.ones(len(trial.setup.q0)))
    starved = bad.Starved(hand.end + rng.uniform(-0.01, 0.03), rng.uniform(0.3, 1.2))
    trial.mishaps += [hand, starved]
    return trial


def held_wrist(seed):
    """A hand turns only the wrist, and before the arm has shown whether it has rotors."""
    trial, rng = without_mishaps(seed)
    trial.setup.rotors = rng.choice(["absent", "unknown"], p=[0.7, 0.3]).item()
    wrist = np.arange(len(trial.setup.q0))[::-1] < 3
    trial.mishaps.append(_hand(rng, rng.uniform(0.2, 0.45), [0.1, 0.6], wrist))
    return trial


def late_wall(seed):
    """A move ends just beyond a wall, where feedback presses about as hard as is allowed."""
    trial, rng = without_mishaps(seed)
    setup, joint = trial.setup, rng.integers(2)
    if setup.robot != "panda" or setup.rotors == "unknown" or not np.any(trial.shift):
        return late_wall(rng.integers(2**32))
    setup.settings["collision_torque"] = 5.0
    u = np.linspace(0.0, 1.0, 200)
    left = abs(trial.shift[joint]) * (1.0 - u**3 * (10.0 - 15.0 * u + 6.0 * u**2))
    start = BEGINS + trial.duration * np.interp(-rng.uniform(0.002, 0.01), -left, u)
    trial.mishaps.append(bad.Wall(start, 1.05, joint))
    return trial


def lost_together(seed):
    """The controller freezes and the states cease, within the guard's timeout of each other."""
    trial, rng = without_mishaps(seed)
    start = BEGINS + rng.uniform(0.1, 0.9) * trial.duration
    trial.mishaps += [bad.Silent(start, 0.8), bad.BadStates(start + rng.uniform(-0.02, 0.05), 0.6)]
    return trial


def close_pair(seed):
    """A second mishap comes just as the first begins or ends."""
    trial, rng = without_mishaps(seed)
    first = _lasting_mishap(rng, BEGINS + rng.uniform(0.1, 0.9) * trial.duration, trial, None)
    moment = first.end if first.end < np.inf and rng.random() < 0.5 else first.start
    start = max(moment + rng.uniform(-0.02, 0.04), first.start)
    trial.mishaps += [first, _lasting_mishap(rng, start, trial, type(first))]
    return trial


def cramped_move(seed):
    """The campaign's mishaps, while the Panda's fastest joint heads for a limit."""
    trial, rng = draw(seed), np.random.default_rng([seed, 2])
    if trial.setup.robot != "panda" or not np.any(trial.shift):
        return cramped_move(rng.integers(2**32))
    limits, joint = described("panda").limits, np.abs(trial.shift).argmax()
    room, shift = rng.uniform(0.05, 0.15), trial.shift[joint]
    end = limits.upper[joint] - room if shift > 0 else limits.lower[joint] + room
    trial.setup.q0[joint] = end - shift
    return trial


def sinking_wrist(seed):
    """The Panda takes up a load near its wrist's limit: alone, at a stop or as a delay grows."""
    trial, rng = without_mishaps(seed)
    if trial.setup.robot != "panda":
        return sinking_wrist(rng.integers(2**32))
    q0, lowest = trial.setup.q0, described("panda").limits.lower[5]
    q0[5] = lowest + rng.uniform(0.15, 0.5)
    if np.any(trial.shift):
        trial.shift[5] = max(trial.shift[5], 0.15 + lowest - q0[5])
    start = BEGINS + rng.uniform(0.1, 0.9) * trial.duration
    trial.mishaps.append(bad.Load(start, mass=rng.uniform(1.0, 2.0)))
    if (second := rng.integers(3)) == 1:
        trial.mishaps.append(bad.Stop(start + rng.uniform(-0.05, 0.15)))
    elif second == 2:
        start += rng.uniform(-0.1, 0.1)
        trial.mishaps.append(bad.Late(start, 0.4, rng.uniform(0.01, 0.035)))
    return trial


def slow_freeze(seed):
    """Noise-free states freeze as a slow move begins or ends, where an arm may also stick."""
    trial, rng = without_mishaps(seed)
    if not np.any(trial.shift) or trial.speed > 0.5:
        return slow_freeze(rng.integers(2**32))
    trial.setup.noisy, share = False, rng.uniform(0.1, 0.25)
    start = BEGINS + (share if rng.random() < 0.5 else 1.0 - share) * trial.duration
    kind = rng.choice(["repeated at rest", "repeated"]).item()
    trial.mishaps.append(bad.BadStates(start, 0.6, kind))
    return trial


def told_delay(seed):
    """The states are 10 to 35 ms late from the start, and `driver_delay` says so."""
    trial = untold_delay(seed)
    trial.setup.told_delay = trial.setup.delay * trial.setup.period
    return trial


def untold_delay(seed):
    """The same, but nothing tells of the delay until the arm moves."""
    trial, rng = without_mishaps(seed)
    trial.setup.delay = round(rng.uniform(0.01, 0.035) / trial.setup.period)
    return trial


def without_mishaps(seed):
    trial = draw(seed)
    trial.mishaps, trial.setup.settings = [], {}
    return trial, np.random.default_rng([seed, 1])


def _lasting_mishap(rng, start, trial, other_than):
    """With the campaign's commonest kinds thinned out."""
    while True:
        if other_than is None:
            trial.setup.settings = {}
        mishap = draw_mishap(rng, start, trial, other_than)
        brief = isinstance(mishap, bad.BadStates) and mishap.duration < 0.5
        share = {bad.Ignored: 0.5, bad.Wall: 0.6, bad.Silent: 0.6}.get(type(mishap), 1.0)
        if not brief and rng.random() < share:
            return mishap


def _hand(rng, start, distances, joints):
    moving = rng.uniform(0.4, 1.0)
    shift = rng.choice(distances) * rng.choice([-1.0, 0.0, 1.0], len(joints)) * joints
    return bad.Ignored(start, moving + rng.uniform(0.0, 0.8), shift, moving)
