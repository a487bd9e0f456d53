"""A few of the scenes of `./run bench pick`."""

import pytest

from robot_mechanics.collision import Box
from support.picking import carry, seeded_scene

pytestmark = pytest.mark.once


@pytest.mark.parametrize("seed", range(2))
def test_the_box_arrives_and_touches_only_fingers_and_table(seed):
    trial = carry(*seeded_scene(seed))
    assert trial.verdict == "placed" and not trial.stray_contacts, trial


def test_a_taken_target_is_refused_before_anything_moves():
    scene, target = seeded_scene(0)
    scene.add("cup", Box([0.03] * 3), target)
    trial = carry(scene, target)
    assert trial.verdict == "refused" and "cup" in trial.message, trial
