"""An arm that is not the controller's model: MuJoCo, with other masses, dry friction and rotors."""

from dataclasses import replace
from functools import cache
from itertools import cycle

import mujoco
import numpy as np
import pinocchio as pin

from robot_mechanics import Robot
from support.plants import STIFF, MujocoPlant

DT = 1e-3
# Plausible for these arms, not measured. The Panda's description has a friction of its own.
ROTORS = {"panda": [0.6, 0.6, 0.45, 0.45, 0.2, 0.2, 0.2], "ur5e": [1.6, 1.6, 1.6, 0.2, 0.2, 0.2]}
UR5E_FRICTION = {True: [6.0, 6.0, 5.0, 1.2, 1.2, 1.2], False: [1.0, 1.0, 0.5, 0.1, 0.05, 0.005]}
COMPENSATED = 0.8  # of the friction, by drives that do that
QUANTUM, POSITION_NOISE, VELOCITY_QUANTUM, VELOCITY_NOISE = 2e-5, 1e-5, 1e-4, 2e-3


@cache
def described(name, with_rotors=False):
    robot = Robot.bundled(name)
    if not with_rotors:
        return robot
    return robot.with_actuators(replace(robot.actuators, rotor_inertia=np.array(ROTORS[name])))


@cache
def _engine(name):
    return MujocoPlant(described(name)).model


class RealArm:
    """`rotors` is False for a simulator's arm of bare links, which has less friction too.

    `noisy` is False for encoders that are only quantised, so that states at rest do not change.
    """

    def __init__(self, name, q0, rng, *, rotors=True, adds=False, noisy=True):
        self.robot = robot = described(name)
        self.model = model = _engine(name).__copy__()
        self.data = data = mujoco.MjData(model)
        off = 1.0 + 0.03 * rng.choice([-1.0, 1.0], model.nbody)
        model.body_mass[:] *= off
        model.body_inertia[:] *= off[:, None]
        friction = np.array(robot.actuators.coulomb)
        if rotors:
            model.dof_armature[:] = ROTORS[name]
        friction = friction if friction.any() else np.array(UR5E_FRICTION[rotors])
        self.friction = friction * rng.uniform(0.7, 1.3, robot.dof)
        model.dof_frictionloss[:], model.dof_damping[:] = self.friction, 0.3 * self.friction
        model.dof_solref[:], model.dof_solimp[:] = STIFF["solref"], STIFF["solimp"]
        model.opt.integrator, model.opt.timestep = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, DT
        mujoco.mj_setConst(model, data)
        self.q, self.v, self._force = data.qpos, data.qvel, data.qfrc_applied
        self.q[:] = q0
        self.torque = np.zeros(robot.dof)
        self.pushed = np.zeros(robot.dof)  # by the surroundings
        self.braked = False  # while the driver ignores commands
        self._adds, self._compensated = adds, COMPENSATED * self.friction
        self._least, self._most = -robot.limits.effort, robot.limits.effort
        self._pinocchio = robot.internals.tree.model, robot.internals.tree.model.createData()
        self._last = model.body(robot.internals.tree.joints[-1].child)
        self._bare = [np.array(x) for x in (self._last.mass, self._last.ipos, self._last.inertia)]
        self._grain = np.repeat([[QUANTUM], [VELOCITY_QUANTUM]], robot.dof, axis=1)
        deviations = noisy * np.array([[POSITION_NOISE], [VELOCITY_NOISE]])
        self._noise = cycle(np.roll(deviations * rng.standard_normal((1009, 2, robot.dof)), -1, 0))

    def carry(self, mass):
        """Hold a ball of 5 cm radius, 5 cm beyond the tool."""
        tree, (own, centre, inertia) = self.robot.internals.tree, self._bare
        link = tree.frames[tree.joints[-1].child].placement
        tool = np.linalg.inv(link) @ tree.frames[self.robot.tip].placement
        place = (tool @ [0.0, 0.0, 0.05, 1.0])[:3]
        axes = np.empty(9)
        mujoco.mju_quat2Mat(axes, self._last.iquat)
        apart = (axes.reshape(3, 3).T @ (place - centre)) ** 2
        self._last.mass[:] = own + mass
        self._last.ipos[:] = (own * centre + mass * place) / (own + mass)
        shift = own * mass / (own + mass) * (apart.sum() - apart)
        self._last.inertia[:] = inertia + 1e-3 * mass + shift
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))

    def read(self):
        """The encoders' rows q and v."""
        return np.rint((np.array((self.q, self.v)) + next(self._noise)) / self._grain) * self._grain

    def step(self, command):
        if self.braked:
            self.q += DT * self.v
            return
        torque = command
        if self._adds:
            torque = torque + pin.computeGeneralizedGravity(*self._pinocchio, self.q)
            self.torque = torque
            torque = torque + self._compensated * np.tanh(self.v / 0.05)
        else:
            self.torque = torque
        np.add(np.minimum(np.maximum(torque, self._least), self._most), self.pushed, self._force)
        mujoco.mj_step(self.model, self.data)
