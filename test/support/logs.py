"""Recordings with torques from MuJoCo, and the files that they come in."""

import mujoco
import numpy as np

from robot_mechanics.estimation import Recording
from support.robots import mujoco_model


def sway(robot, time, size=0.6, seed=0):
    """q, v and a of three slow sines in each joint, around home."""
    rng = np.random.default_rng(seed)
    rates, phases = rng.uniform(0.5, 3.0, (3, robot.dof)), rng.uniform(0, 6, (3, robot.dof))
    room = np.minimum(robot.limits.upper - robot.home, robot.home - robot.limits.lower)
    amplitude = size * np.minimum(room, 2.5) / 3
    angle = rates * time[:, None, None] + phases
    q, v, a = np.sin(angle), rates * np.cos(angle), -(rates**2) * np.sin(angle)
    return robot.home + amplitude * q.sum(axis=1), *(amplitude * x.sum(axis=1) for x in (v, a))


def mujoco_torques(robot, q, v, a):
    """With friction. The robot has no mimic joints."""
    model = mujoco_model(robot)
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data, dofs = mujoco.MjData(model), [model.joint(x).dofadr[0] for x in robot.joint_names]
    torques = []
    for data.qpos[dofs], data.qvel[dofs], data.qacc[dofs] in zip(q, v, a):
        mujoco.mj_inverse(model, data)
        torques.append(data.qfrc_inverse[dofs] + robot.friction_torque(data.qvel[dofs]))
    return np.array(torques)


def recording(robot, seconds=20.0, *, size=0.6, seed=0, noise=0.05):
    """Steps of 1 to 7 ms. `noise` is the torque's; the states get their share."""
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.uniform(1e-3, 7e-3, int(250 * seconds)))
    q, v, a = sway(robot, time, size, seed)
    errors = rng.normal(0.0, noise, (3, *q.shape))
    tau = mujoco_torques(robot, q, v, a) + errors[0]
    return Recording(time, q + 2e-4 * errors[1], tau, v + 0.02 * errors[2])


def table(robot, log):
    """The header and rows of a clean CSV file, as text."""
    fields = {"position": log.q, "velocity": log.v, "effort": log.tau}
    header = ["time", *(f"{joint}/{field}" for field in fields for joint in robot.joint_names)]
    rows = np.column_stack([log.time, *fields.values()]).tolist()
    return [header, *([repr(x) for x in row] for row in rows)]


def text(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def write_bag(folder, messages, storage="MCAP"):
    """`messages` are (topic, time, names, position, velocity, effort), received 3 ms late."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, kind, topics = get_typestore(Stores.ROS2_JAZZY), "sensor_msgs/msg/JointState", {}
    with Writer(folder, version=9, storage_plugin=StoragePlugin[storage]) as writer:
        for topic, time, names, *fields in messages:
            if topic not in topics:
                topics[topic] = writer.add_connection(topic, kind, typestore=store)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(round(time * 1e9), 10**9))
            header = store.types["std_msgs/msg/Header"](stamp, "")
            message = store.types[kind](header, list(names), *(np.array(x, float) for x in fields))
            data = store.serialize_cdr(message, kind)
            writer.write(topics[topic], round(time * 1e9) + 3_000_000, data)
    return folder
