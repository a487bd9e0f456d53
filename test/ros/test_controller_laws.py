"""Laws, streams and estimates through the controller node, with the simulator in lockstep."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from robot_mechanics_interfaces.msg import PayloadEstimate

from robot_mechanics import Robot
from robot_mechanics.control import LAWS
from robot_mechanics.ros.conversions import stamped_pose, xyz
from robot_mechanics.simulation import BuiltinPlant
from support.driver import PLAIN, Driver, Operator
from support.ros import COARSE, CONFIG, Graph

pytestmark = pytest.mark.ros

PANDA = Robot.bundled("panda")
HOME = PANDA.home
SWING = np.array([0.4, 0.2, -0.25, 0.2, 0.3, -0.2, 0.35])


@pytest.fixture(scope="module")
def running():
    with Graph() as graph:
        # Without a rate limit, so that a step in torque would show.
        graph.start("controller", robot="panda", state_timeout=0.0, torque_rate_limit=1e6, **PLAIN)
        with Driver(graph, BuiltinPlant(PANDA)) as driver:
            yield Operator(graph), driver


@pytest.fixture
def parts(running):
    arm, driver = running
    with driver.lock:
        driver.plant.set_wrench(np.zeros(6))
        driver.plant.set_payload(0.0)
    arm.set(law="computed_torque", collision_torque=0.0)
    arm.reset()
    assert arm.move(HOME, 0.6).error_code == 0
    driver.forget()
    return running


def tool(driver):
    return PANDA.fk(driver.plant.q)


@pytest.mark.once
def test_every_law_is_chosen_at_run_time_without_a_step(parts):
    arm, driver = parts
    with driver.lock:
        driver.plant.set_payload(0.2)  # so that the laws disagree
    arm.wait(0.4)
    driver.forget()
    for index, (name, law) in enumerate(LAWS.items()):
        answer = arm.graph.set_parameters("controller", law=name)
        if law.needs_motor_state:
            assert "motor-side encoders" in answer.reason
            continue
        assert arm.state.law == name
        if law.follows_reference:
            target = HOME + SWING * (-1) ** index / 4
            assert arm.move(target, 0.8).error_code == 0
            np.testing.assert_allclose(tool(driver)[:3, 3], PANDA.fk(target)[:3, 3], atol=0.02)
        else:
            assert name in arm.move(HOME, 1.0).error_string
            arm.set(law="computed_torque")
    assert np.abs(np.diff(driver.history()[2], axis=0)).max() < 0.5


@pytest.mark.once
def test_a_gain_takes_effect_at_run_time(parts):
    arm, driver = parts
    with driver.lock:
        driver.plant.set_payload(0.1)  # so little that no joint is stiffened on trial
    sags = []
    for kp in (400, 1600.0):
        arm.set(**{"computed_torque.kp": kp, "computed_torque.kd": [2.0 * kp**0.5] * 7})
        arm.wait(1.0)
        sags.append(np.abs(arm.state.error).max())
    assert 3.0 < sags[0] / sags[1] < 6.0


def test_twists_move_the_tool_until_they_cease(parts):
    arm, driver = parts
    publisher = arm.graph.publisher(TwistStamped, "controller/target_twist")
    twist, start = TwistStamped(), tool(driver)
    twist.header.frame_id, twist.twist.linear.z = PANDA.tip, 0.1
    arm.wait(0.5, lambda: publisher.publish(twist))
    assert arm.states[-1].mode == "servoing"
    arm.until(lambda state: state.mode == "holding")
    along = start[:3, :3].T @ (tool(driver) - start)[:3, 3]
    np.testing.assert_allclose(along[:2], 0.0, atol=1e-3)
    assert 0.04 < along[2] < 0.09


@pytest.mark.once
def test_streamed_poses_are_reached(parts):
    arm, driver = parts
    publisher = arm.graph.publisher(PoseStamped, "controller/target_pose")
    target = PANDA.fk(HOME + SWING / 4)
    arm.wait(2.0, lambda: publisher.publish(stamped_pose(target, PANDA.base)))
    np.testing.assert_allclose(tool(driver), target, atol=2e-3)


def test_bad_stream_messages_become_warnings(parts):
    arm, _ = parts
    twist = TwistStamped()
    twist.twist.linear.x = math.nan
    no_rotation = PoseStamped()
    no_rotation.pose.orientation.w = 0.0
    for topic, message, words in [
        ("target_twist", twist, "nan"),
        ("target_pose", no_rotation, "zero quaternion"),
        ("target_pose", stamped_pose(np.eye(4), "moon"), "moon"),
        ("target_wrench", WrenchStamped(), "cartesian_impedance"),
    ]:
        publisher = arm.graph.publisher(type(message), f"controller/{topic}")
        # Streams are best effort, and lose what is sent before both ends have met.
        while words not in " ".join(arm.state.warnings).lower():
            publisher.publish(message)
        assert arm.states[-1].mode == "holding"


@pytest.mark.once
def test_a_fed_forward_wrench_balances_a_push_while_it_is_streamed(parts):
    arm, driver = parts
    arm.set(law="cartesian_impedance")
    publisher = arm.graph.publisher(WrenchStamped, "controller/target_wrench")
    wrench, start = WrenchStamped(), tool(driver)[2, 3]
    wrench.wrench.force.z = -20.0
    with driver.lock:
        driver.plant.set_wrench([0, 0, 20.0, 0, 0, 0])
    arm.wait(1.0, lambda: publisher.publish(wrench))
    balanced = tool(driver)[2, 3] - start
    arm.wait(1.0)
    assert abs(balanced) < 0.25 * (tool(driver)[2, 3] - start)


def test_the_external_wrench_is_published_and_can_stop_the_arm(parts):
    arm, driver = parts
    wrenches = arm.graph.listen(WrenchStamped, "controller/external_wrench")
    arm.set(estimate_wrench=True)
    with driver.lock:
        driver.plant.set_wrench([3.0, -4.0, 5.0, 0, 0, 0])
    arm.wait(0.8)
    assert wrenches[-1].header.frame_id == PANDA.base
    np.testing.assert_allclose(xyz(wrenches[-1].wrench.force), [3.0, -4.0, 5.0], atol=0.2)
    arm.set(collision_torque=6.0)
    assert arm.state.mode == "holding"
    with driver.lock:
        driver.plant.set_wrench([0, 0, -30.0, 0, 0, 0])
    assert arm.until(lambda state: state.mode == "stopped").fault == "collision"


@pytest.mark.once
def test_the_payload_is_published_and_updates_the_model():
    simulator = {"lockstep": True, "load.mass": 2.0, **COARSE}
    with Graph() as graph:
        graph.start("simulator", wait=False, robot="panda", **simulator)
        graph.start("controller", robot="panda", state_timeout=0.0, estimate_payload=True, **PLAIN)
        arm, payloads = Operator(graph), graph.listen(PayloadEstimate, "controller/payload")
        assert arm.move(HOME + SWING, 1.5).error_code == 0
        assert payloads[-1].mass == pytest.approx(2.0, rel=0.02)
        assert 0.0 < payloads[-1].mass_deviation < 0.2
        sag = np.abs(arm.state.error).max()
        arm.set(update_payload=True)
        arm.wait(0.8)
        assert np.abs(arm.state.error).max() < sag / 10


@pytest.mark.once
def test_the_flatness_law_drives_an_elastic_arm():
    elastic = [CONFIG / "elastic.yaml"]
    with Graph() as graph:
        graph.start("simulator", wait=False, robot="panda", lockstep=True, files=elastic)
        graph.start("controller", robot="panda", state_timeout=0.0, files=elastic, **PLAIN)
        arm = Operator(graph)
        arm.wait(0.5)
        del arm.states[:-1]
        assert arm.move(HOME + SWING, 1.5).error_code == 0
        assert arm.state.law == "flatness"
        assert np.abs([state.error for state in arm.states]).max() < 3e-3
        handle = arm.send(HOME, 1.5)
        arm.wait(0.4)
        assert arm.call("stop").success
        graph.outcome(handle)
        arm.wait(1.0)
        assert np.abs(arm.state.velocity).max() < 0.05
