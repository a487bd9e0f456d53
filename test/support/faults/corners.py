"""Trials in corners that are hard for the controller, and that the campaign seldom draws."""

import numpy as np

from support.faults import mishaps as bad
from support.faults.campaign import draw


def starved_release(seed):
    """The controller is starved just as a hand lets the arm go."""
    trial, rng = _without_mishaps(seed)
    hand = _hand(rng, 0.25, [0.0, 0.1, 0.6], np.ones(len(trial.setup.q0)))
    starved = bad.Starved(hand.end + rng.uniform(-0.01, 0.03), rng.uniform(0.3, 1.2))
    trial.mishaps += [hand, starved]
    return trial


def held_wrist(seed):
    """A hand turns only the wrist, and before the arm has shown whether it has rotors."""
    trial, rng = _without_mishaps(seed)
    trial.setup.rotors = rng.choice(["absent", "unknown"], p=[0.7, 0.3]).item()
    wrist = np.arange(len(trial.setup.q0))[::-1] < 3
    trial.mishaps.append(_hand(rng, rng.uniform(0.2, 0.45), [0.1, 0.6], wrist))
    return trial


def _without_mishaps(seed):
    trial = draw(seed)
    trial.mishaps, trial.setup.settings = [], {}
    return trial, np.random.default_rng([seed, 1])


def _hand(rng, start, distances, joints):
    moving = rng.uniform(0.4, 1.0)
    shift = rng.choice(distances) * rng.choice([-1.0, 0.0, 1.0], len(joints)) * joints
    return bad.Ignored(start, moving + rng.uniform(0.0, 0.8), shift, moving)
