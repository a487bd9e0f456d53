import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from robot_mechanics import InputError, Robot
from robot_mechanics.dynamics import batch_inverse_dynamics
from robot_mechanics.model.transforms import from_xyz_rpy, to_rpy
from support.descriptions import ARM, changed


def test_a_tip_locks_the_other_joints_and_keeps_their_mass():
    whole, arm = Robot.from_urdf(ARM), Robot.from_urdf(ARM, tip="hand")
    assert whole.joint_names == ["shoulder", "elbow", "grip"]
    assert arm.joint_names == ["shoulder", "elbow"]
    assert_allclose(arm.gravity_torque([0, 0]), -2 * 9.81 * np.array([2.6, 1.2]))
    assert_allclose(arm.fk([0, 0], "right")[:3, 3], [0.7, -0.01, 0.3])


def test_a_follower_on_the_chain_brings_in_its_leader():
    robot = Robot.from_urdf(ARM, tip="right")
    assert robot.joint_names == ["shoulder", "elbow", "grip"]
    assert_allclose(robot.jacobian([0, 0, 0.02])[:, 2], [0, -1, 0, 0, 0, 0])


def test_a_tree_has_no_default_tip():
    with pytest.raises(InputError, match="several ends.*hand, left, right"):
        Robot.from_urdf(ARM).fk([0, 0, 0])
    assert Robot.from_urdf(ARM, tip=["left", "right"]).tip == "left"


def test_locked_joints():
    robot = Robot.from_urdf(ARM, tip="right", locked={"shoulder": np.pi / 2, "grip": 0.03})
    assert robot.joint_names == ["elbow"]
    assert_allclose(robot.fk([0])[:3, 3], [0, -0.03, -0.4], atol=1e-15)


def test_a_chosen_base_carries_poses_and_gravity():
    robot = Robot.from_urdf(ARM, tip="hand", base="upper", locked={"shoulder": np.pi / 2})
    assert_allclose(robot.fk([0])[:3, 3], [0.7, 0, 0], atol=1e-15)
    assert_allclose(robot.gravity, [9.81, 0, 0], atol=1e-14)
    assert_allclose(robot.fk([0], "base")[:3, 3], [0.3, 0, 0], atol=1e-15)


def test_a_ceiling_mount_reverses_the_gravity_torque():
    floor, ceiling = Robot.bundled("ur5e"), Robot.bundled("ur5e", gravity=[0, 0, 9.81])
    assert_allclose(ceiling.gravity_torque(floor.home), -floor.gravity_torque(floor.home))


def test_a_tool_offset_becomes_the_tip():
    tool = from_xyz_rpy((0.01, 0.02, 0.15), (0.1, np.pi / 2, 0.3))
    bare, robot = Robot.bundled("panda"), Robot.bundled("panda", tool=tool)
    for reading in (robot, robot.copy(), Robot.from_urdf(robot.urdf, tip=robot.tip)):
        assert_allclose(reading.fk(bare.home), bare.fk(bare.home) @ tool, atol=1e-14)


def test_a_payload_adds_its_weight_everywhere_and_can_be_removed():
    robot = Robot.bundled("ur5e")
    q, rest = robot.home + 0.3, np.zeros((1, 6))
    empty = robot.gravity_torque(q)
    robot.set_payload(5, [1, 1, 1])
    robot.set_payload(2, [0, 0.05, 0.1])
    at_centre = Robot.bundled("ur5e", tool=from_xyz_rpy((0, 0.05, 0.1)))
    loaded = empty + at_centre.jacobian(q)[2] * 2 * 9.81
    copies = [robot.copy(), pickle.loads(pickle.dumps(robot))]
    assert_allclose(batch_inverse_dynamics(robot, [q], rest, rest)[0], loaded, atol=1e-12)
    assert_allclose(robot.gravity_torque(q), loaded, atol=1e-12)
    robot.set_payload(0)
    assert robot.payload is None
    assert_allclose(robot.gravity_torque(q), empty, atol=1e-12)
    for copy in copies:
        assert_allclose(copy.gravity_torque(q), loaded, atol=1e-12)


def test_threads_do_not_share_scratch_data():
    robot = Robot.bundled("panda")
    Q = np.random.default_rng(0).normal(size=(8, 7))
    expected = [robot.fk(q) for q in Q]

    def always_right(i):
        return all((robot.fk(Q[i]) == expected[i]).all() for _ in range(5000))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(always_right, range(8)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tip": "hnad"}, "unknown tip link 'hnad'; choose from: base, upper"),
        ({"base": "floor"}, "unknown base link 'floor'"),
        ({"base": "hand", "tip": "upper"}, "runs backwards through elbow"),
        ({"tip": "base"}, "no joint moves between base and base"),
        ({"locked": {"knee": 0}}, "unknown joint to lock 'knee'"),
        ({"locked": {"shoulder": 3}}, "shoulder cannot be locked at 3"),
        ({"locked": {"follower": 0}}, "mimics grip; lock that one"),
        ({"locked": ["elbow"]}, "locked maps joints to positions"),
        ({"gravity": [0, -9.81]}, "gravity must hold 3 numbers"),
        ({"tip": "hand", "tool": np.diag([1, 1, 2, 1])}, "tool is not a rotation"),
        ({"xacro_args": {"a": 1}}, "plain URDF"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        Robot.from_urdf(ARM, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.fk([0]), r"q must hold 2 numbers, but has shape \(1,\)"),
        (lambda r: r.fk([0, np.nan]), r"q\[1\] is nan"),
        (lambda r: r.fk("ab"), "q must be an array of numbers"),
        (lambda r: r.fk([0, 0], "elbow"), "unknown frame 'elbow'; the links are: base"),
        (lambda r: r.jacobian([0, 0], axes="world"), "choose from: base, tool"),
        (lambda r: r.forward_dynamics([0, 0], [0, 0], [np.inf, 0]), r"tau\[0\] is inf"),
        (lambda r: r.set_payload(-1), "payload's mass"),
        (lambda r: r.set_payload(1, inertia=[1, 1, 3]), "above the sum of the other two"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call(Robot.from_urdf(ARM, tip="hand"))


def test_lists_integers_and_strided_arrays_are_accepted():
    robot = Robot.from_urdf(changed('name="wrist"', 'name="hand"'), tip="hand")
    expected = robot.fk(np.array([1.0, 2.0]))
    for q in ([1, 2], np.array([1, 2], np.float32), np.array([[1.0, 9], [2, 9]])[:, 0]):
        assert_allclose(robot.fk(q), expected, rtol=0)


@pytest.mark.parametrize("pitch", [0.3, np.pi / 2, -np.pi / 2, np.pi / 2 - 1e-9, 2.5])
def test_angles_written_to_urdf_keep_the_rotation(pitch):
    X = from_xyz_rpy(rpy=(0.2, 0, 0)).T @ from_xyz_rpy(rpy=(0.2, 0, 0))
    X = X @ from_xyz_rpy(rpy=(0.7, pitch, -1.2))
    assert_allclose(from_xyz_rpy(rpy=to_rpy(X)), X, atol=1e-14)
