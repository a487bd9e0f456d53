"""Joint trajectories and their timing."""

from robot_mechanics.motion.optimal import time_optimal, warm_up
from robot_mechanics.motion.smooth import point_to_point, through_waypoints
from robot_mechanics.motion.trajectory import Trajectory

__all__ = ["Trajectory", "point_to_point", "through_waypoints", "time_optimal", "warm_up"]
