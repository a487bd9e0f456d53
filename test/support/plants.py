"""MuJoCo as a plant that shares no dynamics with the controller under test."""

import math
import xml.etree.ElementTree as ET

import mujoco
import numpy as np

from robot_mechanics.model.export import simulation_urdf
from robot_mechanics.simulation import Plant

# MuJoCo's constraints are soft. These make them about as stiff as a 1 ms step allows.
STIFF = {"solref": [0.004, 1.0], "solimp": [0.99, 0.999, 0.001, 0.5, 2.0]}
AROUND = np.array([[-1e-6], [0.0], [1e-6]])


class MujocoPlant(Plant):
    """The robot with its friction, rotor inertia and limits, integrated by Runge-Kutta.

    `payload` is a mass, or (mass, com) or (mass, com, inertia). `robot` is not told of it.
    """

    def __init__(self, robot, q0=None, dt=1e-3, *, payload=None, plane=None, **options):
        super().__init__(robot, q0, dt, **options)
        self._plane = plane
        if payload is not None:
            self.robot.set_payload(*(payload if isinstance(payload, tuple) else (payload,)))
        self._build()

    def set_payload(self, mass, com=(0.0, 0.0, 0.0), inertia=None):
        self.robot.set_payload(mass, com, inertia)
        self._build()

    def set_plane(self, plane):
        self._plane = plane
        self._build()

    def _build(self):
        robot, tree = self.robot, self.robot.internals.tree
        urdf = ET.fromstring(simulation_urdf(robot))
        compiler = {"fusestatic": "false", "balanceinertia": "true"}
        ET.SubElement(ET.SubElement(urdf, "mujoco"), "compiler", compiler)
        spec = mujoco.MjSpec.from_string(ET.tostring(urdf, encoding="unicode"))
        for joint in tree.joints:
            if joint.mimic:
                spec.add_equality(
                    type=mujoco.mjtEq.mjEQ_JOINT,
                    name1=joint.name,
                    name2=joint.mimic.leader,
                    data=[joint.mimic.offset, joint.mimic.multiplier, *[0.0] * 9],
                    **STIFF,
                )
        if self._plane:
            self._add_plane(spec, self._plane)
        self.model = model = spec.compile()
        self.data = data = mujoco.MjData(model)
        self._dofs = np.array([model.joint(name).dofadr[0] for name in robot.joint_names])
        every_dof = [model.joint(joint.name).dofadr[0] for joint in tree.joints]
        model.opt.gravity[:] = robot.gravity
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
        model.opt.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        model.dof_damping[:] = model.dof_frictionloss[:] = 0.0
        model.dof_armature[self._dofs] = robot.actuators.armature
        model.jnt_solref[:], model.jnt_solimp[:] = STIFF["solref"], STIFF["solimp"]
        model.jnt_limited[np.setdiff1d(every_dof, self._dofs)] = False
        mujoco.mj_setConst(model, data)
        data.qpos[every_dof] = tree.coupling.position(self._q)
        data.qvel[every_dof] = tree.coupling.velocity(self._v)
        mujoco.mj_forward(model, data)

        # Steep friction on a light link needs shorter steps.
        _, slope = self._friction(-robot.actuators.velocity_shift)
        rate = slope * np.diag(np.linalg.inv(robot.mass_matrix(self._q)))
        self._substeps = max(math.ceil(rate.max() * self.dt), 1)
        model.opt.timestep = self.dt / self._substeps

    def _add_plane(self, spec, plane):
        contact = {
            "friction": [plane.friction, 0, 0],
            "condim": 3 if plane.friction else 1,
            **STIFF,
        }
        quaternion = np.empty(4)
        mujoco.mju_quatZ2Vec(quaternion, plane.normal)
        # MuJoCo has no ball of no size, so both it and the plane's depth grow by a little.
        extra = 1e-4
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=[0, 0, 1],
            pos=plane.point - extra * plane.normal,
            quat=quaternion,
            contype=0,
            **contact,
        )
        for frame in plane.frames or (self.robot.tip,):
            size = [plane.radius + extra, 0, 0]
            spec.body(frame).add_geom(size=size, mass=0, conaffinity=0, **contact)

    def _friction(self, v):
        """The torque and its slope."""
        below, torque, above = self.robot.actuators._friction(v + AROUND)
        return torque, np.maximum(above - below, 0.0) / 2e-6

    def _advance(self, tau):
        model, data, dofs = self.model, self.data, self._dofs
        for _ in range(self._substeps):
            # MuJoCo integrates the friction's tangent as damping, and is given the rest.
            v = data.qvel[dofs]
            friction, slope = self._friction(v)
            model.dof_damping[dofs] = slope
            data.xfrc_applied[:] = 0.0
            data.qfrc_applied[dofs] = tau - friction + slope * v
            for frame, wrench in self._wrenches.items():
                body = data.body(frame)
                shift = np.cross(body.xpos - body.xipos, wrench[:3])
                body.xfrc_applied = np.r_[wrench[:3], wrench[3:] + shift]
            mujoco.mj_step(model, data)
        self._q, self._v = data.qpos[dofs], data.qvel[dofs]
        self._contact_force, local = np.zeros(3), np.empty(6)
        for index in range(data.ncon):
            mujoco.mj_contactForce(model, data, index, local)
            self._contact_force += local[:3] @ data.contact[index].frame.reshape(3, 3)
