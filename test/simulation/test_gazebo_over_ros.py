"""The controller node drives Gazebo in lockstep, each in a process of its own."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("gz.sim8")

from sensor_msgs.msg import JointState

from robot_mechanics import Robot
from support.driver import PLAIN, Operator, quintic_error
from support.ros import Graph

pytestmark = [pytest.mark.ros, pytest.mark.gazebo]

SWING, DURATION = np.array([0.8, 0.4, -0.5, 0.4, 0.6, -0.4, 0.7]), 3.0
PLAIN_FRICTION = {"smoothing_velocity": 0.01, "velocity_shift": 0.0}
# The UR5e's maker publishes no friction or rotor inertia, so its numbers are only plausible.
ACTUATORS = {
    "panda, its published friction": {"viscous": 0.2},
    "ur5e, geared": {
        "viscous": [10, 10, 10, 2, 2, 2],
        "coulomb": [8, 8, 8, 2, 2, 2],
        "rotor_inertia": [2e-4, 2e-4, 2e-4, 2e-5, 2e-5, 2e-5],
        "gear_ratio": 101,
    },
    "panda, Gazebo's dry friction": {
        "viscous": [0.5, 0.5, 0.5, 0.5, 0.1, 0.1, 0.02],
        "coulomb": [0.5, 0.5, 0.5, 0.5, 0.1, 0.1, 0.02],
        **PLAIN_FRICTION,
    },
    "ur5e, Gazebo's dry friction": {
        "viscous": [0.5, 0.5, 0.5, 0.05, 0.02, 0.001],
        "coulomb": [0.5, 0.5, 0.5, 0.05, 0.02, 0.001],
    },
}


@pytest.mark.parametrize("case", ACTUATORS)
def test_tracking_with_friction_and_damping(case):
    robot = Robot.bundled(case.partition(",")[0])
    robot = robot.with_actuators(replace(robot.actuators, **ACTUATORS[case]))
    start, swing = robot.home - 0.1, SWING[: robot.dof]
    shared = {"wait": False, "robot_description": robot.urdf, "tip": robot.tip}
    with Graph() as graph:
        simulator = graph.start(
            "simulator", engine="gazebo", lockstep=True, initial_position=start, **shared
        )
        graph.start("controller", state_timeout=0.0, **PLAIN, **shared)
        graph.wait_until_ready()
        arm, feedback = Operator(graph), []
        truth = graph.record(JointState, "joint_states")
        graph.wait_for(lambda: truth)
        outcome = graph.outcome(arm.send(start + swing, DURATION, feedback=feedback.append))
        assert outcome.result.error_code == outcome.result.SUCCESSFUL
        assert quintic_error(graph, truth, feedback, start, swing, DURATION) < 2e-4
        assert simulator.stop() == 0
