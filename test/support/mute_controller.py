"""The controller node, on a middleware that loses its acceptance of every goal."""

import sys

from rclpy.impl.implementation_singleton import rclpy_implementation

from robot_mechanics.ros.controller.node import main

if __name__ == "__main__":
    rclpy_implementation.ActionServer.send_goal_response = lambda *_: None
    sys.exit(main())
