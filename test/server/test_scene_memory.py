"""Which obstacles an ik_server takes over from the one before it."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("rclpy")

from robot_mechanics_interfaces.srv import SetObstacles
from sensor_msgs.msg import JointState

from robot_mechanics import RobotMechanicsError
from robot_mechanics.ros.client import ArmClient
from support.moves import Arm, beside_home
from support.ros import TIMEOUT, Graph

pytestmark = pytest.mark.ros


@pytest.mark.once
def test_obstacles_outlive_the_server_until_the_arm_is_shut_down(tmp_path):
    cell = tmp_path / "cell.yaml"
    ball = "{shape: sphere, radius: 0.1, xyz: [2, 0, 0]}"
    cell.write_text(f"obstacles: {{lamp: {ball}, vase: {ball}}}")
    options = {"state_timeout": 60.0, "timeout": 10.0, "obstacles": str(cell)}
    with Graph() as graph, ThreadPoolExecutor() as pool, ArmClient(graph.namespace) as client:
        arm, nodes = Arm(graph), graph.start_arm("panda", **options)

        def restart():
            server = graph.start("ik_server", robot="panda", **options)
            with ArmClient(graph.namespace, timeout=TIMEOUT) as fresh:
                return server, fresh.call(SetObstacles, "set_obstacles").names

        arm.add_box("gone", beside_home(z=0.5))
        arm.add_box("crate", beside_home(y=-0.2))
        arm.obstacles(remove=["lamp", "gone"])
        seen = []
        slow = {"speed_scale": 0.1, "feedback": seen.append}
        call = pool.submit(client.move_to_pose, beside_home(y=0.3), **slow)
        graph.wait_for(lambda: seen and seen[-1].phase == "moving")
        nodes["ik_server"].stop(signal.SIGKILL)
        server, names = restart()
        assert names == ["vase", "crate"] and "vase, crate" in server.output
        with pytest.raises(RobotMechanicsError, match="restarted|no answer"):
            call.result(TIMEOUT)
        assert "crate" in client.solve_ik(beside_home(y=-0.2)).message

        assert server.stop() == 0
        server, names = restart()
        assert names == ["vase", "crate"]

        assert server.stop() == 0 and nodes["simulator"].stop() == 0
        server, names = restart()
        assert names == ["lamp", "vase"] and "forgotten" in server.output


def test_a_server_that_never_found_the_arm_does_not_take_it_for_shut_down():
    with Graph() as graph:
        server = graph.start("ik_server", robot="panda")
        Arm(graph).add_box("crate", beside_home(y=-0.2))
        assert server.stop() == 0
        graph.publisher(JointState, "joint_states", subscribers=0)
        graph.start("ik_server", robot="panda")
        with ArmClient(graph.namespace, timeout=TIMEOUT) as client:
            assert client.call(SetObstacles, "set_obstacles").names == ["crate"]
