"""Trials in corners that are hard for the controller, and that the campaign seldom draws."""

import numpy as np

from support.faults import mishaps as bad
from support.faults.campaign import BEGINS, draw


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


def _hand(rng, start, distances, joints):
    moving = rng.uniform(0.4, 1.0)
    shift = rng.choice(distances) * rng.choice([-1.0, 0.0, 1.0], len(joints)) * joints
    return bad.Ignored(start, moving + rng.uniform(0.0, 0.8), shift, moving)
