import json
import re

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.cli.main import main
from robot_mechanics.model.transforms import from_xyz_rpy
from support.ik import solves

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
DOWN = from_xyz_rpy([0.4, 0.1, 0.4], [np.pi, 0, 0])


@pytest.fixture
def ik(capsys):
    def run(words, status=0):
        assert main(["ik", *words.split(), "--timeout", "60", "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return run


def test_a_pose_with_a_posture(ik):
    q = ik("0.4 0.1 0.4 --quaternion 1 0 0 0 --posture panda_joint1=0.6 --tasks limits")["q"]
    assert solves(PANDA, q, DOWN) and q[0] == pytest.approx(0.6, abs=1e-3)


def test_positions_of_two_links(ik):
    q = PANDA.home + 0.2
    tool, elbow = (" ".join(map(str, PANDA.fk(q, link)[:3, 3])) for link in (None, "panda_link4"))
    found = ik(f"{tool} --also panda_link4 {elbow}")["q"]
    for link in (None, "panda_link4"):
        assert PANDA.fk(found, link)[:3, 3] == pytest.approx(PANDA.fk(q, link)[:3, 3], abs=1e-5)


def test_branches_and_their_table(ik, capsys):
    words = "0.4 0.1 0.4 --quaternion 1 0 0 0 --robot ur5e --branches --ignore-collisions"
    result = ik(words)
    assert result["branches_complete"] and len(result["branches"]) == 8
    assert all(solves(UR5E, q, DOWN) for q in result["branches"])
    assert main(["ik", *words.split()]) == 0
    assert "branch 8" in capsys.readouterr().out


def test_misses_say_why(ik, tmp_path):
    assert ik("2 0 0.4", 1)["status"] == "unreachable"
    assert re.search(r"is 2\.\d+ m and 0 mrad away", ik("3 0 0.4", 1)["message"])
    assert ik("0.4 0.3 0.4 --max-step 0.01", 1)["status"] == "step_limit"
    assert 0.1 < ik("2 0 0.4 --line", 1)["reachable_fraction"] < 0.5
    file = tmp_path / "cell.yaml"
    file.write_text("obstacles:\n  ball: {shape: sphere, radius: 0.1, xyz: [0.4, 0.1, 0.4]}\n")
    assert "'ball'" in ik(f"0.4 0.1 0.4 --obstacles {file}", 1)["message"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("nan 0 0", "position"),
        ("0.4 0 0.4 --quaternion 0 0 0 0", "--quaternion"),
        ("0.4 0 0.4 --kind free_axis", "--rpy"),
        ("0.4 0 0.4 --seed 0 0", "7 numbers"),
        ("0.4 0 0.4 --posture elbow=1", "panda_joint4"),
        ("0.4 0 0.4 --also panda_link4 1 2", "x y z"),
        ("0.4 0 0.4 --tasks speed", "manipulability"),
    ],
)
def test_bad_input_is_named(ik, words, complaint):
    assert complaint in ik(words, 2)
