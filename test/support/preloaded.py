"""What the server of ``forking`` does once for all nodes."""

import gc
import importlib
import inspect

import rcl_interfaces.srv
import robot_mechanics_interfaces.msg
import sensor_msgs.msg
from rclpy.type_support import check_for_type_support

from robot_mechanics import Robot, motion
from robot_mechanics.collision import CollisionScene
from robot_mechanics.ik import IKSolver
from robot_mechanics.planning import Planner
from robot_mechanics.runtime import ArmController
from robot_mechanics.simulation import BuiltinPlant

for node in ("controller.node", "guard", "ik_server.node", "kinematics", "simulator.node"):
    importlib.import_module(f"robot_mechanics.ros.{node}")

check_for_type_support(rcl_interfaces.srv.SetParameters)
check_for_type_support(robot_mechanics_interfaces.msg.ControllerState)
check_for_type_support(sensor_msgs.msg.JointState)

panda = Robot.bundled("panda")
ArmController(panda, robot_adds_gravity=False, robot_adds_friction=False)
BuiltinPlant(panda)
IKSolver(panda).warm_up()
Planner(CollisionScene(panda)).warm_up()
motion.warm_up(panda)

inspect.getmodule(inspect.currentframe())  # rclpy's first log line has it look at every module
gc.freeze()
