"""solve_ik over real ROS. Solutions are judged by forward kinematics."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, Quaternion
from rclpy.action import ActionClient
from rclpy.exceptions import InvalidHandle
from rclpy.node import Node
from rclpy.signals import SignalHandlerGuardCondition
from robot_mechanics_interfaces.action import SolveIK
from robot_mechanics_interfaces.msg import Obstacle, ToolGoal
from robot_mechanics_interfaces.srv import SetObstacles
from sensor_msgs.msg import JointState
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive
from visualization_msgs.msg import Marker, MarkerArray

from robot_mechanics import Robot, RobotMechanicsError
from robot_mechanics.errors import InputError
from robot_mechanics.kinematics import manipulability
from robot_mechanics.model.transforms import from_xyz_rpy
from robot_mechanics.ros import qos
from robot_mechanics.ros.client import ArmClient
from robot_mechanics.ros.conversions import stamped_pose, xyz
from support.ros import TIMEOUT, Graph

pytestmark = pytest.mark.ros

Result = SolveIK.Result
PANDA = Robot.bundled("panda")
Q = PANDA.home + [0.4, 0.3, -0.5, 0.2, 0.3, 0.2, -0.4]
POSE = PANDA.fk(Q)


@pytest.fixture(scope="module")
def graph():
    with Graph() as graph:
        graph.start("ik_server", robot="panda", timeout=5.0, frame_timeout=0.1)
        yield graph


@pytest.fixture(scope="module")
def arm(graph):
    with ArmClient(graph.namespace, timeout=TIMEOUT) as arm:
        yield arm


def solved(arm, pose, **fields):
    result = arm.solve_ik(pose, **fields)
    assert result.status == Result.SUCCEEDED, result.message
    return np.array(result.solution.position)


def test_a_full_pose_is_solved_and_a_posture_picks_the_solution(arm):
    assert PANDA.fk(solved(arm, POSE)) == pytest.approx(POSE, abs=2e-5)
    assert solved(arm, POSE, posture=Q) == pytest.approx(Q, abs=0.01)
    q = solved(arm, POSE, posture={"panda_joint1": 0.7})
    assert q[0] == pytest.approx(0.7, abs=0.01)
    assert PANDA.fk(q) == pytest.approx(POSE, abs=2e-5)


@pytest.mark.once
def test_posture_weights_settle_a_conflict(arm):
    posture = {"panda_joint1": 0.5, "panda_joint3": 0.5}
    assert solved(arm, POSE, posture=posture, posture_weights=[1, 0])[0] == pytest.approx(0.5, 0.02)
    assert solved(arm, POSE, posture=posture, posture_weights=[0, 1])[2] == pytest.approx(0.5, 0.02)


def test_an_empty_posture_means_the_configured_one(graph, arm):
    assert "7 joints" in graph.set_parameters("ik_server", posture=[0.0, 1.0]).reason
    assert graph.set_parameters("ik_server", posture=Q.tolist()).successful
    configured = solved(arm, POSE)
    assert graph.set_parameters("ik_server", posture="").successful
    assert configured == pytest.approx(Q, abs=0.01)
    assert np.abs(solved(arm, POSE) - Q).max() > 0.1


def test_each_kind_of_goal_holds_only_its_own_part(arm):
    upside_down_and_far = from_xyz_rpy([0.85, 0.0, 0.4], [0.0, -np.pi / 2, 0.0])
    assert arm.solve_ik(upside_down_and_far, timeout=0.05).status != Result.SUCCEEDED
    reached = PANDA.fk(solved(arm, upside_down_and_far, kind="position"))
    assert reached[:3, 3] == pytest.approx(upside_down_and_far[:3, 3], abs=1e-5)

    far = from_xyz_rpy([9.0, 0.0, 0.0]) @ POSE
    assert PANDA.fk(solved(arm, far, kind="orientation"))[:3, :3] == pytest.approx(
        POSE[:3, :3], abs=2e-5
    )

    spun = POSE @ from_xyz_rpy(rpy=[0.0, 0.0, 2.0])
    assert solved(arm, spun, kind="free_axis", seed=Q) == pytest.approx(Q, abs=1e-3)
    shifted = POSE @ from_xyz_rpy([0.0, 0.04, 0.3])
    slack = [0.0, 0.05, -1.0]
    assert solved(arm, shifted, position_tolerance=slack, seed=Q) == pytest.approx(Q, abs=0.1)


def test_two_links_are_placed_at_once(arm):
    elbow = PANDA.fk(Q, frame="panda_link4")
    other = ToolGoal(target=stamped_pose(elbow), tip="panda_link4", kind="position")
    q = solved(arm, POSE, other_tips=[other])
    assert PANDA.fk(q, frame="panda_link4")[:3, 3] == pytest.approx(elbow[:3, 3], abs=1e-5)
    assert PANDA.fk(q) == pytest.approx(POSE, abs=2e-5)


@pytest.mark.once
def test_secondary_tasks_improve_what_they_are_for(arm):
    def off_centre(q):
        lower, upper = PANDA.limits.lower, PANDA.limits.upper
        return np.abs((2 * q - lower - upper) / (upper - lower)).max()

    seed = Q + [1.0, 0.0, 0.0, 0.0, 2.2, 0.0, 0.0]
    pose = PANDA.fk(seed)
    dexterous = solved(arm, pose, seed=seed, tasks=["manipulability"])
    assert manipulability(PANDA, dexterous) > 1.01 * manipulability(PANDA, seed)
    assert off_centre(solved(arm, pose, seed=seed, tasks=["limits"])) < off_centre(seed) - 0.01


def test_tracking_bounds_the_step(arm):
    result = arm.solve_ik(POSE, seed=PANDA.home, track=True, max_step=0.05)
    assert result.status == Result.STEP_LIMIT
    assert np.abs(result.solution.position - PANDA.home).max() <= 0.05 + 1e-12
    assert solved(arm, POSE, seed=Q + 0.01, track=True) == pytest.approx(Q, abs=0.05)


def test_an_unreachable_pose_gives_the_closest_configuration(arm):
    far = from_xyz_rpy([2.0, 0.0, 0.333])
    result = arm.solve_ik(far, kind="position")
    assert result.status in (Result.UNREACHABLE, Result.JOINT_LIMITS)
    gap = np.linalg.norm(PANDA.fk(result.solution.position)[:3, 3] - far[:3, 3])
    assert result.position_error == pytest.approx(gap)
    assert gap < 1.2


def spoil(**changes):
    goal = SolveIK.Goal(target=stamped_pose(POSE))
    for name, value in changes.items():
        owner = next(x for x in (goal, goal.target.pose, goal.target.header) if hasattr(x, name))
        setattr(owner, name, value)
    return goal


@pytest.mark.parametrize(
    ("goal", "complaint"),
    [
        (spoil(position=Point(x=np.nan)), "target.pose.position has a NaN"),
        (spoil(position=Point(x=1e300)), "target.pose.position"),
        (spoil(orientation=Quaternion(w=0.0)), "zero quaternion"),
        (spoil(orientation=Quaternion(x=np.inf)), "target.pose.orientation"),
        (spoil(frame_id="moon"), "unknown frame 'moon'"),
        (spoil(frame_id="panda_link3"), "no position on"),
        (spoil(posture=JointState(name=["knee"], position=[0.0])), "unknown joint 'knee'"),
        (spoil(posture=JointState(name=["panda_joint1"])), "0 positions for 1 joints"),
        (spoil(seed=JointState(name=["panda_joint2"], position=[np.nan])), "panda_joint2"),
        (spoil(tip="hand"), "panda_link8"),
        (spoil(kind="point"), "free_axis"),
        (spoil(tasks=["comfort"]), "manipulability"),
        (spoil(position_tolerance=[0.1, 0.1]), "position_tolerance"),
        (spoil(rotation_tolerance=[np.nan]), "rotation_tolerance"),
        (spoil(posture_weights=[1.0]), "posture_weights"),
        (spoil(timeout=1e9), "timeout"),
        (spoil(max_step=-1.0), "max_step"),
        (spoil(track=True, branch=2), "branch"),
        (spoil(other_tips=[ToolGoal(kind="?")]), "other_tips[0].kind"),
        (spoil(other_tips=[ToolGoal()] * 8), "other_tips has 8 entries; at most 7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_goal_is_named_and_the_node_keeps_serving(graph, arm, goal, complaint):
    result = graph.outcome(graph.send_goal(SolveIK, "solve_ik", goal)).result
    assert result.status == Result.INVALID_GOAL
    assert complaint in result.message
    solved(arm, POSE)


def test_the_client_refuses_what_a_goal_cannot_hold(arm):
    for fields in ({"postures": {}}, {"kind": 3}, {"tasks": [1]}, {"branch": -1}, {"timeout": "x"}):
        with pytest.raises(RobotMechanicsError, match=next(iter(fields))):
            arm.solve_ik(POSE, **fields)


def ball(name, pose, radius):
    shape = SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[radius])
    return Obstacle(name=name, pose=stamped_pose(pose), primitive=shape)


def test_obstacles_are_set_shown_avoided_and_removed(graph, arm):
    def change(**fields):
        return arm.call(SetObstacles, "set_obstacles", SetObstacles.Request(**fields))

    def elbow(q):
        return PANDA.fk(q, frame="panda_link4")

    corners = [Point(x=2.0), Point(x=2.0, y=1.0), Point(x=2.0, z=1.0)]
    sheet = Mesh(vertices=corners, triangles=[MeshTriangle(vertex_indices=[0, 1, 2])])
    post = ball("post", from_xyz_rpy([0.0, 2.0, 0.0]), 0.0)
    post.primitive = SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[1.0, 0.1])
    added = change(add=[ball("lamp", elbow(Q), 0.02), post, Obstacle(name="sheet", mesh=sheet)])
    assert added.success and added.names == ["lamp", "post", "sheet"], added.message

    pictures = graph.listen(MarkerArray, "ik_server/markers", qos.LATCHED)
    shown = {marker.text: marker for marker in graph.wait_for(lambda: pictures)[-1].markers}
    assert xyz(shown["post"].scale) == pytest.approx([0.2, 0.2, 1.0])
    assert (shown["sheet"].type, shown["sheet"].points) == (Marker.TRIANGLE_LIST, corners)

    def clearance(**fields):
        return np.linalg.norm((elbow(solved(arm, POSE, seed=Q, **fields)) - elbow(Q))[:3, 3])

    assert clearance(ignore_collisions=True) < 1e-3
    assert clearance() > 0.05
    assert clearance(tasks=["obstacles"], obstacle_distance=0.08) > 0.13

    refused = change(clear=True, add=[ball("ghost", POSE, -1.0)])
    assert not refused.success and "ghost" in refused.message and len(refused.names) == 3
    assert "lamp" in change(remove=["lump"]).message

    change(remove=["lamp"], add=[ball("vase", POSE, 0.05)])
    blocked = arm.solve_ik(POSE)
    assert blocked.status == Result.COLLISION and "vase" in blocked.message
    assert change(clear=True).names == []
    assert clearance() < 1e-3


def test_every_branch_of_a_ur5e_is_listed_and_can_be_chosen():
    robot = Robot.bundled("ur5e")
    q = np.array([0.3, -1.2, 1.4, -0.9, 1.1, 0.4])
    pose, fields = robot.fk(q), {"seed": q + 0.05, "ignore_collisions": True}
    with Graph() as graph, ArmClient(graph.namespace, timeout=TIMEOUT) as arm:
        graph.start("ik_server", robot="ur5e")
        result = arm.solve_ik(pose, all_branches=True, **fields)
        branches = np.array([branch.position for branch in result.branches])
        assert result.branches_complete and len(branches) == 8
        assert branches[0] == pytest.approx(q, abs=1e-4)
        assert all(np.allclose(robot.fk(each), pose, atol=2e-5) for each in branches)
        assert solved(arm, pose, branch=3, **fields) == pytest.approx(branches[2], abs=1e-4)
        assert "8 were found" in arm.solve_ik(pose, branch=9, **fields).message


def test_a_missing_server_is_an_error_that_says_where_it_was_sought(graph):
    with ArmClient("/nobody", timeout=0.2) as arm, pytest.raises(RobotMechanicsError) as error:
        arm.solve_ik(POSE)
    assert "/nobody/solve_ik" in str(error.value)


def test_a_goal_whose_acceptance_is_lost_still_gives_its_result(graph, monkeypatch):
    send = ActionClient.send_goal_async
    monkeypatch.setattr(ActionClient, "send_goal_async", lambda *x: send(*x) and Future())
    with ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
        assert PANDA.fk(solved(arm, POSE)) == pytest.approx(POSE, abs=1e-4)


def test_the_executor_never_meets_an_action_client_that_is_half_built(graph, monkeypatch):
    add = Node.add_waitable
    monkeypatch.setattr(Node, "add_waitable", lambda *x: add(*x) or time.sleep(0.3))
    with ArmClient(graph.namespace, timeout=TIMEOUT / 4) as arm:
        assert PANDA.fk(solved(arm, POSE)) == pytest.approx(POSE, abs=1e-4)


def test_a_closed_clients_parts_may_be_collected_in_any_order(graph):
    with ArmClient(graph.namespace) as arm:
        executor = graph.wait_for(lambda: arm.node.executor)
    (alarm,) = (x for x in vars(executor).values() if isinstance(x, SignalHandlerGuardCondition))
    alarm.__del__()
    with pytest.raises(InvalidHandle):
        alarm.destroy()
    executor.__del__()


def test_each_of_a_hundred_threads_gets_its_own_answer(arm):
    poses = [from_xyz_rpy([0.0, 0.0, 1e-3 * k]) @ POSE for k in range(100)]

    def ask(pose):
        together.wait()
        return solved(arm, pose), arm.call(SetObstacles, "set_obstacles").success

    together = threading.Barrier(len(poses))
    with ThreadPoolExecutor(len(poses)) as pool:
        for pose, (q, listed) in zip(poses, pool.map(ask, poses)):
            assert listed and PANDA.fk(q) == pytest.approx(pose, abs=2e-5)


@pytest.mark.parametrize(
    "posture",
    [[0.0, 0, 1, -2, 0, 2, 0], (0, 0, 1, -2, 0, 2, 0), np.float32([0, 0, 1, -2, 0, 2, 0])],
)
def test_parameters_take_numbers_as_people_write_them(arm, posture):
    arm.set_parameters("ik_server", {"posture": posture, "max_step": np.float64(0.1)})
    stored = arm.get_parameter("ik_server", "posture")
    arm.set_parameters("ik_server", {"posture": []})
    assert list(stored) == [0, 0, 1, -2, 0, 2, 0]


def test_a_bad_request_fails_in_its_caller_and_the_client_lives_on(arm):
    for value in ({"a": 1}, [[1.0], [2.0]], [1.0, "a"], [True, 2.0], 10**30):
        with pytest.raises(InputError, match="'posture'"):
            arm.set_parameters("ik_server", {"posture": value})
    with pytest.raises(TypeError):
        arm.call(SetObstacles, "set_obstacles", "clear")
    solved(arm, POSE)
