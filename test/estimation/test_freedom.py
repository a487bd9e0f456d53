"""Degrees of freedom of mechanisms that are built without the package, with 0.5 mm of noise."""

import numpy as np
import pytest

from robot_mechanics import InputError
from robot_mechanics.estimation import degrees_of_freedom, read_tracks
from support.logs import text
from support.mechanisms import NOISE, chain, four_bar, joint_motion


@pytest.mark.parametrize("smooth", [True, False], ids=["smooth", "scattered"])
@pytest.mark.parametrize("amplitude", [0.05, 0.4, 1.5])
@pytest.mark.parametrize("joints", [1, 2, 3, 4])
def test_chains_of_one_to_four_joints(joints, amplitude, smooth):
    kinds = [{}, {"planar": True}, {"sliding": [joints - 1]}, {"ground": 3}]
    for seed, kind in enumerate(kinds):
        rng = np.random.default_rng(seed)
        tracks = chain(rng, joint_motion(rng, joints, amplitude, 600, smooth), **kind)
        found = degrees_of_freedom(tracks)
        assert found.dof == joints, kind
        assert found.noise == pytest.approx(NOISE, rel=0.1)
        if amplitude > 0.05:
            ground = kind.get("ground", 0)
            links = np.arange(ground, tracks.shape[1]).reshape(joints, 4).tolist()
            assert set(found.bodies) == {*map(tuple, links), tuple(range(ground))} - {()}


def test_one_revolute_joint_has_two_linear_modes():
    rng = np.random.default_rng(0)
    tracks = chain(rng, joint_motion(rng, 1, 1.5, 300, True))
    found = degrees_of_freedom(tracks)
    assert (found.dof, found.linear_modes) == (1, 2)
    variance = tracks.reshape(300, -1).var(axis=0).sum()
    assert np.square(found.singular_values).sum() == pytest.approx(variance)


def test_a_closed_loop_has_fewer_freedoms_than_joints():
    found = degrees_of_freedom(four_bar(np.random.default_rng(0), np.linspace(0, 25, 600)))
    assert (found.dof, len(found.bodies)) == (1, 3)


def test_coupled_joints_are_one_freedom_and_rest_is_none():
    rng = np.random.default_rng(0)
    q = joint_motion(rng, 1, 1.0, 600, True) * [1.0, -0.6]
    assert degrees_of_freedom(chain(rng, q)).dof == 1
    assert degrees_of_freedom(chain(rng, 0 * q)).dof == 0


@pytest.mark.parametrize("markers", [1, 2])
@pytest.mark.parametrize("joints", [1, 2, 3, 4])
def test_too_few_points_give_the_count_or_for_wide_swings_a_bound(joints, markers):
    rng = np.random.default_rng(0)
    moderate, wide = (
        degrees_of_freedom(chain(rng, joint_motion(rng, joints, size, 600, True), markers=markers))
        for size in (0.4, 1.5)
    )
    assert moderate.dof == joints
    assert wide.dof == joints or (wide.dof > joints and wide.warnings)


@pytest.mark.parametrize("title", ["p{0}/{1}", "P{0}_{1}", "{1}{0}", "/p{0}/pose/position/{1}"])
def test_columns_are_found_under_their_usual_names(tmp_path, title):
    tracks = np.random.default_rng(0).normal(size=(25, 2, 3))
    header = ["time", *(title.format(point, axis) for point in (1, 2) for axis in "xyz")]
    rows = [["0", *map(repr, (1e3 * row).ravel().tolist())] for row in tracks]
    (tmp_path / "t.csv").write_text(text([header, *rows]))
    with pytest.raises(InputError, match="--length-unit mm"):
        read_tracks(tmp_path / "t.csv")
    names, found = read_tracks(tmp_path / "t.csv", length_unit="mm")
    assert len(names) == 2 and found == pytest.approx(tracks)


@pytest.mark.parametrize(
    ("tracks", "message"),
    [
        (np.zeros((30, 6)), r"\(samples, points, 3\)"),
        (np.zeros((5, 2, 3)), "at least 20 samples"),
        (np.zeros((30, 301, 3)), "at most 300 points"),
        (np.full((30, 2, 3), np.nan), "point 0 is NaN"),
    ],
)
def test_bad_input(tracks, message):
    with pytest.raises(InputError, match=message):
        degrees_of_freedom(tracks)
