import json

import pytest
from numpy.testing import assert_allclose

from robot_mechanics.cli.main import main
from support.descriptions import ARM, changed


@pytest.fixture
def arm(tmp_path):
    (tmp_path / "arm.urdf").write_text(changed('izz="0.02"', 'izz="0.2"', ARM))
    return ["--robot", str(tmp_path / "arm.urdf")]


def test_info(arm, capsys):
    assert main(["info", *arm, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert [joint["type"] for joint in facts["joints"]] == ["revolute", "continuous", "prismatic"]
    assert [joint["upper"] for joint in facts["joints"]] == [2, None, 0.04]
    assert facts["mass"] == 8
    assert main(["info", *arm]) == 0
    text = capsys.readouterr().out
    assert "Ends:\n  left\n  right\n" in text
    assert "follower = -1 * grip" in text
    assert "link upper is impossible" in text
    assert "Missing:\n  no rotor inertia is given for " in text


def test_fk_converts_only_angles(arm, capsys):
    assert main(["fk", *arm, "--tip", "left", "--degrees", "--json", "0", "-90", "0.02"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert_allclose(result["position"], [0.4, 0.02, 0.6])
    assert_allclose(result["quaternion"], [0, -(0.5**0.5), 0, 0.5**0.5], atol=1e-12)


def test_fk_explains_bad_positions(arm, capsys):
    assert main(["fk", *arm, "--tip", "hand", "0"]) == 2
    assert "1 positions for 2 joints: shoulder, elbow" in capsys.readouterr().err
    assert main(["fk", *arm, "--tip", "hand", "30", "45"]) == 0
    assert "Outside their limits: shoulder (angles are radians" in capsys.readouterr().out


def test_workspace_draws_a_picture(arm, tmp_path, capsys):
    output = tmp_path / "map.png"
    options = ["--tip", "hand", "--samples", "20000", "--output", str(output), "--json"]
    assert main(["workspace", *arm, *options]) == 0
    assert json.loads(capsys.readouterr().out)["reach"] == pytest.approx(1, abs=0.01)
    assert output.read_bytes().startswith(b"\x89PNG")
