"""ROS 2 nodes and clients: the only part of the package that imports rclpy."""
