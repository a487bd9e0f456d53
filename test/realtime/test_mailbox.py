"""Whatever becomes of the node, the loop uses only what was written whole, and meant for it."""

import os
import signal
import time

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.errors import InputError
from robot_mechanics.realtime.layouts import USE_PATH, WRITE, offset
from robot_mechanics.realtime.mailbox import Mailbox, Order, mailbox_file
from robot_mechanics.realtime.remote import RemoteController
from robot_mechanics.runtime.kernels import entry
from robot_mechanics.runtime.kernels.record import RUNNING
from robot_mechanics.runtime.options import Options
from support.realtime import Link, needs_compiler

pytestmark = [needs_compiler, pytest.mark.once]
ROBOT = Robot.bundled("ur5e")


class Ends:
    def __init__(self, link_code, name):
        source = RemoteController(ROBOT, Options(robot_adds_gravity=True, robot_adds_friction=True))
        self.name, self.library, self.setup = name, source.library(), source.record()
        self.layouts, self._code = source.cycle.layouts, link_code
        self.report = np.zeros(1, self.layouts.report)
        self.status, self.record = self.report["status"][0], self.report["record"][0]

    def node(self, joints=ROBOT.joint_names):
        return Mailbox(self.name, self.library, joints, "effort", self.setup)

    def loop(self):
        link = Link(self._code, self.name, ROBOT.dof)
        link.position[:], link.velocity[:] = ROBOT.home, 0.0
        return link

    def write(self, field, value):
        """The step and the data that fill one of the record's own fields."""
        data = np.full(self.record[field].shape, float(value)).tobytes()
        return (WRITE, offset(self.layouts.record, field), len(data), 0.0), data


@pytest.fixture
def ends(link_code, name):
    return Ends(link_code, name)


@pytest.fixture
def running(ends):
    node, link = ends.node(), ends.loop()
    node.beat(1e9)
    link.activate()
    node.read(ends.report)
    yield node, link
    link.close()
    node.close()


def write_for_ever(ends, ready):
    """Each setup, order and path is full of one number."""
    node, path = ends.node(), np.zeros((2000, 7, ROBOT.dof))
    path[:, 0, 0] = np.arange(len(path))
    os.write(ready, b".")
    while True:
        node.read(ends.report)
        number = ends.setup["law_gains"] = path[:, 1] = node.posted + 1
        node.write_setup(ends.setup)
        if ends.status["answered"] == node.posted:
            step, data = ends.write("law_memory", number)
            node.post(Order([step, (USE_PATH, len(path), 7, 0.0)], data, path), ends.status)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_hand_over_survives_a_thousand_kills_of_its_writer(ends):
    observer, link = ends.node(), ends.loop()
    observer.beat(1e9)
    link.activate()
    observer.close()  # It can still read.
    rng, taken, (waiting, ready) = np.random.default_rng(0), set(), os.pipe()

    def cycle():
        assert link.update(1e-3) and np.abs(link.command).max() < 1e-9
        observer.read(ends.report)
        number, gains = ends.status["answered"], ends.record["law_gains"]
        assert not ends.status["refused"] and ends.record["cycle"]["phase"] == RUNNING
        assert (ends.record["law_memory"] == number).all() and (gains == gains[0, 0]).all()
        assert gains[0, 0] in (number, number + 1)
        start = ends.layouts.mailbox.itemsize + ends.status["path_slot"] * observer.path_room
        path = np.frombuffer(observer._memory, float, 2000 * 7 * ROBOT.dof, start)
        assert (path.reshape(2000, 7, -1)[:, 1] == number).all()
        taken.add(int(number))

    for _ in range(1000):
        if not (writer := os.fork()):
            try:
                write_for_ever(ends, ready)
            finally:
                os.write(ready, b"!")
                os._exit(1)
        try:
            assert os.read(waiting, 1) == b"."
            until = time.monotonic() + rng.uniform(0.0, 0.004)
            while time.monotonic() < until:
                cycle()
        finally:
            os.kill(writer, signal.SIGKILL)
            os.waitpid(writer, 0)
        cycle()
    link.close()
    assert len(taken) > 100


def test_an_order_that_is_wrong_in_any_step_changes_nothing(ends, running):
    node, link = running
    (good, data), size = ends.write("law_memory", 7.0), ends.layouts.record.itemsize
    wrong_steps = [
        (WRITE, size - 4, 8, 0.0),
        (WRITE, 0, 8, 0.0),
        (WRITE, good[1], -8, 0.0),
        (USE_PATH, 2**40, 2**40, 0.0),
        (USE_PATH, 0, 7, 0.0),
        (entry.STATE, 1, 0, 0.0),
        (entry.RESET, entry.STILL_BRAKING, 0, 0.0),
        (-9, 0, 0, 0.0),
    ]
    for wrong in wrong_steps:
        node.post(Order([good, wrong], data), ends.status)
        link.update(1e-3)
        node.read(ends.report)
        assert ends.status["refused"] and not ends.record["law_memory"].any(), wrong
    node.post(Order([good], data), ends.status)
    link.update(1e-3)
    node.read(ends.report)
    assert not ends.status["refused"] and (ends.record["law_memory"] == 7.0).all()


def test_an_order_from_before_a_reactivation_is_refused(ends, running):
    node, link = running
    link.deactivate()
    step, data = ends.write("law_memory", 7.0)
    node.post(Order([step], data), ends.status)
    link.activate()
    node.read(ends.report)
    assert ends.status["refused"] and not ends.record["law_memory"].any()


def test_each_end_has_one_user(ends, running):
    with pytest.raises(InputError, match="another controller node"):
        ends.node()
    with pytest.raises(RuntimeError, match="used by another loop"):
        ends.loop()


def test_a_loop_needs_a_living_node_of_its_version(ends):
    with pytest.raises(RuntimeError, match="Start the controller node first"):
        ends.loop()
    node, link = ends.node(), ends.loop()
    node.close()
    with pytest.raises(InputError, match="other joints"):
        ends.node(ROBOT.joint_names[::-1])
    link.close()
    with pytest.raises(RuntimeError, match="no node serves"):
        ends.loop()
    node = ends.node()
    node._box["version"] += 1
    with pytest.raises(RuntimeError, match="different versions"):
        ends.loop()
    node.close()
    assert not mailbox_file(ends.name).exists()


def test_a_mailbox_that_others_can_open_is_refused(ends):
    node = ends.node()
    assert node.file.stat().st_mode & 0o777 == 0o600
    node.file.chmod(0o660)
    with pytest.raises(RuntimeError, match="others could write"):
        ends.loop()
    with pytest.raises(InputError, match="others could write"):
        ends.node()
    node.close()
