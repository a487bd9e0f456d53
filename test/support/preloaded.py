"""What the server of ``forking`` does once for all nodes."""

import gc
import importlib

import numba

for node in ("controller.node", "guard", "ik_server.node", "kinematics", "simulator.node"):
    importlib.import_module(f"robot_mechanics.ros.{node}")
numba.njit(lambda: None)()  # Numba imports much of itself only now.
gc.freeze()
