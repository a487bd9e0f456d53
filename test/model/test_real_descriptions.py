"""Descriptions as their makers published them, and MuJoCo's own reading of the same files."""

import csv
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from robot_mechanics import DescriptionError, Robot
from robot_mechanics.model.inspection import findings
from support.robots import (
    mujoco_from_urdf,
    mujoco_model,
    parse_leniently,
    random_configuration,
    random_robot,
    random_urdf,
)

mujoco = pytest.importorskip("mujoco")


@pytest.fixture(scope="module")
def index(data_dir):
    with open(data_dir / "urdf" / "index.csv") as file:
        return [row | {"path": data_dir / "urdf" / row["file"]} for row in csv.DictReader(file)]


def test_each_file_does_what_the_index_says(index, capfd):
    assert len(index) > 20
    for row in index:
        if row["expect"].startswith("refuse"):
            joint = re.search(r"joint (\S+)", row["expect"])[1]
            with pytest.raises(DescriptionError, match=f"{row['file']}: joint {joint} "):
                Robot.from_urdf(row["path"])
            continue
        arm, whole = Robot.from_urdf(row["path"], row["tip"]), Robot.from_urdf(row["path"])
        assert set(arm.joint_names) <= set(whole.joint_names)
        assert np.linalg.matrix_rank(arm.jacobian(arm.home + 0.3)) == min(arm.dof, 6)
        assert (arm.limits.velocity > 0).all() and (arm.limits.effort > 0).all()
        assert any("meshes are missing" in text for text in findings(arm))
    assert capfd.readouterr() == ("", "")


def compare_with_mujoco(robot, model):
    """The largest differences in pose and torque, with the coupling read from the XML."""
    rng = np.random.default_rng(0)
    q, (v, a) = random_configuration(robot, rng), rng.normal(size=(2, robot.dof))
    A, b = coupling_from_xml(robot, model)
    data = mujoco.MjData(model)
    data.qpos[:], data.qvel[:] = A @ q + b, A @ v
    mujoco.mj_kinematics(model, data)
    pose_error = 0
    for link in set(robot.link_names) - {"world"}:
        X, body = robot.fk(q, link), data.body(link)
        difference = np.r_[X[:3, 3] - body.xpos, X[:3, :3].ravel() - body.xmat]
        pose_error = max(pose_error, np.abs(difference).max())
    mujoco.mj_comPos(model, data)
    mujoco.mj_comVel(model, data)
    data.qacc[:] = A @ a
    tau = np.zeros(model.nv)
    mujoco.mj_rne(model, data, 1, tau)
    expected = A.T @ tau + robot.actuators.armature * a
    return pose_error, np.abs(robot.inverse_dynamics(q, v, a) - expected).max()


def coupling_from_xml(robot, model):
    joints = {j.get("name"): j for j in parse_leniently(robot.urdf).findall("joint")}

    def row(name):
        mimic = joints[name].find("mimic")
        if mimic is None:
            return np.eye(robot.dof + 1)[robot.joint_names.index(name)]
        result = float(mimic.get("multiplier", 1)) * row(mimic.get("joint"))
        result[-1] += float(mimic.get("offset", 0))
        return result

    rows = np.array([row(model.joint(i).name) for i in range(model.njnt)])
    return rows[:, :-1], rows[:, -1]


@pytest.mark.once
def test_poses_and_torques_agree_with_mujoco_on_real_files(index):
    compared = {}
    for row in index:
        try:
            model = mujoco_from_urdf(row["path"].read_text())
        except ValueError:
            continue
        robot = Robot.from_urdf(row["path"])
        compared[row["file"]] = compare_with_mujoco(robot, model)
    assert len(compared) >= 10
    assert {name: errors for name, errors in compared.items() if max(errors) > 1e-9} == {}


@pytest.mark.parametrize("seed", range(5))
def test_random_trees_agree_with_mujoco(seed):
    errors = compare_with_mujoco(random_robot(seed), mujoco_from_urdf(random_urdf(seed)))
    assert_allclose(errors, 0, atol=1e-9)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_bundled_robots_agree_with_mujoco(name):
    robot = Robot.bundled(name)
    assert_allclose(compare_with_mujoco(robot, mujoco_from_urdf(robot.urdf)), 0, atol=1e-9)
    assert findings(robot) == []


def test_the_export_is_the_robot_as_modelled():
    robot = random_robot(3, base="link1", tip=None, branching=0, gravity=[1, 2, 3])
    robot = random_robot(
        3,
        base="link1",
        tip=None,
        branching=0,
        locked={robot.joint_names[1]: 0.2},
        gravity=[1, 2, 3],
    )
    robot.set_payload(2, [0.1, 0, 0.2], [0.01, 0.02, 0.02], frame="link9")
    assert_allclose(compare_with_mujoco(robot, mujoco_model(robot)), 0, atol=1e-9)
