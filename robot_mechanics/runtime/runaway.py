"""The speed that an arm gains under a torque that nobody renews.

A starved controller answers often enough to keep the guard's timeout from running out. But each of
its commands takes only one step of the rate limit, so it cannot take a torque away in time.
"""

import math

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.runtime.cycle import Cycle
from robot_mechanics.runtime.kernels.load import BARE, DIRECTION, TORQUE

_MEMORY, _LATELY = 0.15, 0.01  # s
_CORRECTION = 0.05  # s of answered states, in which a gain becomes the controller's own
_STARVED = 0.85  # of the states lately, without an answer
_TOLERATED = 0.8  # of `release_speed`; the guard itself takes some time to brake
_STALE = 2.5  # of the driver's periods
_LEAST_WAIT = 0.06  # of the guard's timeout, summed over all gaps
_LEAST_SHARE = 0.1  # of the states, that a controller is expected to answer
_FALL = 0.25  # of `stiction`, by which the load of a joint that is let go has fallen
_BARE_FALL = 5.0  # rad/s^2; the same for a simulator's bare link, which far less would fling


class Runaway:
    def __init__(self, cycle: Cycle, timeout: float) -> None:
        self._cycle, self._least_wait = cycle, _LEAST_WAIT * timeout
        self._gained = np.zeros_like(cycle.v)
        self._waited = self._missed_share = 0.0
        self._noted_at = -math.inf

    def judge(self, now: float, waited: float) -> bool:
        """Whether to wait no longer. Call it once for each state that got no answer."""
        cycle, w = self._cycle, self._cycle.w
        if w["blind"] or not w["observed"]:
            return False
        dt, period, kept = w["dt"], w["period"], self._kept(now, _MEMORY)
        missed = self._kept(now, _LATELY) * self._missed_share - math.expm1(-dt / _LATELY)
        uncorrected = math.exp(-max(abs(now - self._noted_at) - dt, 0.0) / _CORRECTION)
        self._missed_share, self._noted_at = missed, now
        self._waited = kept * self._waited + min(dt, waited)

        onward = np.sign(cycle.v)
        stored, gain = self._let_go(onward), onward * (cycle.v - cycle["last_v"])
        counts = (stored > 0.0) | (waited > _STALE * period or missed > _STARVED)
        self._gained = np.maximum(uncorrected * self._gained + counts * gain, 0.0)
        # What a joint has gained since it was let go counts even if those states were answered.
        recent = onward * (cycle.v - cycle["smooth_v"])
        self._gained = np.maximum(self._gained, (stored > 0.0) * recent)
        # It gains more, until the controller has shed its torque.
        shedding = period + 0.5 * (stored / cycle["torque_rate"]).max()
        to_come = gain / dt * shedding / max(1.0 - missed, _LEAST_SHARE)
        peak = (self._gained + (stored > 0.0) * to_come).max()
        return bool(peak > _TOLERATED * w["release_speed"] and self._waited > self._least_wait)

    def _let_go(self, onward: Array) -> Array:
        """The torque with which each joint pressed ``onward``, if what held it is vanishing."""
        cycle = self._cycle
        least = _FALL * cycle["stiction"]
        if cycle.w["gearing"] < BARE:
            least = np.minimum(least, _BARE_FALL * cycle.w["mass"].diagonal()[: cycle.dof])
        before, load = onward * cycle["smooth"][TORQUE], onward * cycle["felt"][TORQUE]
        falls = np.minimum(before, before - load) > least
        # A rotor that the model lacks hides the fall, but not that the joint has just turned back.
        lately = onward * cycle["drift"]
        rebounds = (lately[DIRECTION] < 0.0) & (lately[TORQUE] > cycle["stiction"])
        return np.where(falls | rebounds, before, 0.0)

    def _kept(self, now: float, memory: float) -> float:
        return math.exp(-abs(now - self._noted_at) / memory)
