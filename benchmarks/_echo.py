"""The yardstick of the loop benchmark: an ordinary rclpy node that answers states with nothing."""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("echo")
    publisher = node.create_publisher(Float64MultiArray, "effort_commands", 1)
    node.create_subscription(
        JointState,
        "joint_states",
        lambda state: publisher.publish(Float64MultiArray(data=state.effort)),
        qos_profile_sensor_data,
    )
    node.get_logger().info("ready")
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
