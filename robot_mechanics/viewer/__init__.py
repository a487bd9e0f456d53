"""The live arm in a browser: one more ROS client. Start it with ``robot-mechanics up --view``."""
