"""The loop finds its own delay in time, and takes nothing else for one."""

import numpy as np
import pytest

from support.faults import mishaps as bad
from support.faults.arm import described
from support.faults.campaign import Trial, draw
from support.faults.cell import Setup
from support.faults.corners import without_mishaps
from support.faults.rules import broken_rules

pytestmark = pytest.mark.once

SWING = np.array([0.4, 0.2, -0.25, 0.2, 0.3, -0.2, 0.35])


class Watch(bad.Mishap):
    """Notes the delay that the controller allows for, in each cycle."""

    def plan(self, cell):
        self.delays = []
        cell.each_cycle.append(lambda: self.delays.append(float(cell.controller.cycle.w["delay"])))


class LoadedFromTheStart(bad.Mishap):
    def plan(self, cell):
        cell.arm.carry(1.7)


def delays_of(trial):
    trial.mishaps.append(watch := Watch(0.0, 1.0))
    trial.run()
    return np.array(watch.delays)


def move(setup, speed):
    return Trial(setup, [], SWING[: described(setup.robot).dof], speed)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("rotors", ["known", "unknown", "absent"])
@pytest.mark.parametrize("milliseconds", [20, 30])
def test_a_delay_is_found_before_the_arm_rings(name, rotors, milliseconds):
    trial = move(Setup(name, rotors, delay=milliseconds), 0.8)
    delays = delays_of(trial)
    moving = (np.abs(trial.cell.log[1]).max(axis=1) > 0.02).argmax()
    assert delays[moving + 200] == pytest.approx(1e-3 * milliseconds, rel=0.35)
    assert broken_rules(trial) == []
    assert "softened" in " ".join(trial.cell.controller.warnings)


def test_a_delay_is_not_forgotten_in_a_rest():
    cell = move(Setup("ur5e", "known", delay=30), 0.8).run().cell
    cell.run(6.0)
    assert cell.controller.cycle.w["delay"] == pytest.approx(0.03, rel=0.35)


def test_a_stop_that_soft_gains_may_have_caused_names_the_delay():
    trial = move(Setup("ur5e", "known", delay=26), 0.4)
    trial.mishaps.append(bad.Wall(0.9, 1.05, 0))
    assert "softened, with a delay of 26 ms" in trial.run().cell.controller.reason


@pytest.mark.parametrize("seed", [0, 114, 224, 321, 373])
def test_a_hand_that_moves_the_arm_is_no_delay(seed):
    trial = draw(seed)
    assert any(isinstance(each, bad.Ignored) for each in trial.mishaps)
    assert delays_of(trial).max() < 0.01


@pytest.mark.parametrize("seed", [7, 12, 19])
def test_a_weight_that_sinks_at_the_start_is_no_delay(seed):
    trial, _ = without_mishaps(seed)
    trial.mishaps.append(LoadedFromTheStart(0.0, 1.0))
    assert delays_of(trial).max() < 0.01
    assert trial.cell.faults == []
