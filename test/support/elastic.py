"""The elastic Panda of config/elastic.yaml, one motion, and the laws that are compared on it."""

from dataclasses import replace

import numpy as np
import yaml

from robot_mechanics import Robot
from robot_mechanics._files import resource
from robot_mechanics.control import ComputedTorque, Flatness
from robot_mechanics.motion import through_waypoints
from robot_mechanics.simulation import ElasticPlant, simulate

PANDA = Robot.bundled("panda")
CONFIG = yaml.safe_load(resource("config/elastic.yaml").read_text())
SPRINGS = CONFIG["/**/simulator"]["ros__parameters"]["elastic"]
SWINGS = [[0] * 7, [0.7, 0.7, 0.4, 0.6, 0.6, 0.5, 0.7], [-0.3, 1.1, -0.3, 1.0, -0.4, 0.8, -0.3]]


class OnMotorEncoders(ComputedTorque):
    """Computed torque as most elastic arms run it."""

    needs_motor_state = True
    motors = None

    def set_motor_state(self, q, v):
        self.motors = q, v

    def step(self, q, v, reference, dt):
        return super().step(*(self.motors or (q, v)), reference, dt)


def rigid_law(kind):
    """It knows the motors' inertia and the friction, and has the flatness law's kp and kd."""
    inertia = np.array(SPRINGS["motor_inertia"])
    return kind(PANDA.with_actuators(replace(PANDA.actuators, rotor_inertia=inertia)))


def flatness_law(stiffness_factor=1.0, **gains):
    told = CONFIG["/**/controller"]["ros__parameters"]["flatness"] | gains
    return Flatness(PANDA, **told | {"stiffness": stiffness_factor * np.array(told["stiffness"])})


def track(law, sensors=None, **springs):
    """The log of a swing through two waypoints, and of half a second at rest."""
    trajectory = through_waypoints(PANDA, PANDA.home + SWINGS, acceleration_limit=10.0)
    plant = ElasticPlant(PANDA, **SPRINGS | springs)
    return simulate(plant, law, trajectory, duration=trajectory.duration + 0.5, sensors=sensors)
