"""``robot-mechanics simulate``."""

import json

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.cli.main import main
from robot_mechanics.control import LAWS


def results(capsys, words, status=0):
    assert main(["simulate", "--json", *words.split()]) == status
    return {row["law"]: row for row in json.loads(capsys.readouterr().out)["laws"]}


def test_a_table_and_a_plot_compare_the_laws(capsys, tmp_path):
    laws = ["computed_torque", "computed_torque:kp=3600:kd=120"]
    plot = tmp_path / "laws.png"
    options = ["--payload", "1", "--duration", "0.6", "--plot", str(plot)]
    assert main(["simulate", "--law", *laws, *options]) == 0
    header, *rows = (line.split() for line in capsys.readouterr().out.splitlines())
    assert header[:4] == ["law", "RMS", "error", "(mrad)"] and [row[0] for row in rows] == laws
    assert float(rows[0][1]) / float(rows[1][1]) == pytest.approx(4, rel=0.25)
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_error_under_a_late_push_is_the_static_one(capsys):
    robot = Robot.bundled("ur5e")
    still = f"--robot ur5e --to {' '.join(map(str, robot.home))} --law computed_torque:kp=900"
    row = results(capsys, f"{still} --duration 0.8 --wrench 0 0 -1 --at 0.2 --skip 0.7").popitem()[
        1
    ]
    error = np.linalg.solve(900 * robot.mass_matrix(robot.home), robot.jacobian(robot.home)[2])
    assert row["max_error"] == pytest.approx(np.abs(error).max(), rel=0.01)
    assert row["rms_error"] == pytest.approx(np.sqrt(np.mean(error**2)), rel=0.01)


def test_every_law_runs(capsys):
    rows = results(capsys, "--law all --duration 0.1")
    assert set(rows) == set(LAWS) - {"flatness"}
    assert all(row["max_error"] < 0.02 for row in rows.values())
    elastic = results(capsys, "--law flatness --stiffness 5000 --motor-inertia 0.2 --duration 0.5")
    assert elastic["flatness"]["max_error"] < 1e-3


def test_an_unstable_law_is_a_row_and_not_the_end(capsys, tmp_path):
    arm = tmp_path / "arm.urdf"
    rows = [{"a": 0.5, "mass": 1}]
    arm.write_text(Robot.from_dh(rows, convention="standard", angles="radians").urdf)
    laws = "computed_torque:kd=5000 computed_torque"
    unstable, stable = results(capsys, f"--robot {arm} --law {laws} --duration 0.3", 1).values()
    assert "ran away" in unstable["failure"] and stable["rms_error"] < 1e-4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--law pid", "choose from: computed_torque"),
        ("--law computed_torque:kp=-1", "kp must be"),
        ("--law computed_torque:kp", "NAME=VALUE"),
        ("--law flatness", "--stiffness"),
        ("--to 0 0", "--to must hold 7"),
        ("--payload 1 2", "--payload"),
        ("--payload -1 --at 1", "mass"),
        ("--wrench 0 0 nan --at 1", "--wrench"),
        ("--duration 1 --skip 2", "--skip"),
        ("--plot laws.txt", ".png"),
        ("--sim gazebo --plane 0 0 0 0 0 1", "--sim builtin"),
    ],
)
def test_mistakes_are_named(capsys, words, message):
    assert main(["simulate", *words.split()]) == 2
    assert message in capsys.readouterr().err
