"""`robot-mechanics export`, and what a C++ program without Python gets from its library."""

import ctypes
import re
import shutil
import struct

import numpy as np
import pytest

from robot_mechanics import Robot
from robot_mechanics.cli.export import HEADER, LIBRARY, RECORD
from robot_mechanics.cli.main import main
from robot_mechanics.control import CompiledLaw
from robot_mechanics.errors import InputError
from robot_mechanics.realtime.layouts import FOREIGN, layouts, offset, version
from robot_mechanics.realtime.library import cycle_library
from robot_mechanics.runtime import ArmController
from robot_mechanics.runtime.kernels import entry
from robot_mechanics.runtime.kernels.cycle import COMMAND
from robot_mechanics.runtime.kernels.record import LEAST_ROOM
from support.faults.arm import DT, RealArm
from support.faults.campaign import draw
from support.faults.cell import profile_of
from support.realtime import PLUGIN, PROGRAMS, ROOT, STRICT, Spring, call, needs_compiler

pytestmark = needs_compiler
RECORD_TYPE = layouts(LEAST_ROOM).record
WRITE, PATH, STEP, COMPARE = -1, -2, -3, -4  # as in replay.cpp


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """For each robot a folder with what the command wrote, and the program `replay`."""
    folders = {}
    for robot, profile in (("panda", "franka"), ("ur5e", "ur")):
        folders[robot] = folder = tmp_path_factory.mktemp(robot)
        assert (
            main(["export", "--robot", robot, "--profile", profile, "--output", str(folder)]) == 0
        )
        linking = f"-L{folder}", "-lrobot_mechanics_cycle", f"-Wl,-rpath,{folder}"
        call(
            "c++", *STRICT, "-I", folder, PROGRAMS / "replay.cpp", *linking, "-o", folder / "replay"
        )
    return folders


def entry_of(kind, number=0, data=b"", x=0.0):
    return struct.pack("qqqd", kind, number, len(data), x) + bytes(data)


def replay(folder, tape):
    compared, worst, allocations = call(folder / "replay", input=b"".join(tape)).split()
    return int(compared), float(worst), int(allocations)


class Recorder:
    """Tapes what is done to one record. Of its bytes, only those that Python itself has changed."""

    def __init__(self, space, run):
        self.space, self._run, self._path = space, run, None
        self._known = np.zeros(space.nbytes // 8, np.int64)
        self.tape = [entry_of(WRITE, 0, np.int64(version(LEAST_ROOM)).tobytes())]

    def run(self, space, path, operation, x):
        w, words, tape = space[0], space.view(np.int64), self.tape
        whole = operation in (entry.STATE, entry.SILENCE) and not w["hosted"]
        state = b""
        if whole and operation == entry.STATE:
            state = np.array([w["given_q"], w["given_v"]])[:, : w["dof"]].tobytes()
            given = offset(space.dtype, "given_q") // 8
            self._known[given : given + 2 * LEAST_ROOM] = words[given : given + 2 * LEAST_ROOM]
        for k in np.flatnonzero(words != self._known).tolist():
            tape.append(entry_of(WRITE, offset(RECORD_TYPE, "cycle") + 8 * k, words[k].tobytes()))
        if path is not self._path:
            self._path = path
            tape.append(entry_of(PATH, len(path), path.tobytes()))
        result = self._run(space, path, operation, x)
        self._known[:] = words
        kind, expected = (STEP, result & COMMAND) if whole else (operation, result)
        tape.append(entry_of(kind, expected, state, x))
        if operation <= entry.FINISH and result & COMMAND:
            tape.append(entry_of(COMPARE, 0, w["command"][: w["dof"]].tobytes()))
        return result


@pytest.mark.once
def test_cpp_gives_pythons_commands_over_a_fault_campaign(exported, monkeypatch):
    run, faults, total = entry.run, set(), 0
    for seed in range(24):
        trial, recorders = draw(seed), {}

        def taped(space, path, operation, x, trial=trial, recorders=recorders):
            cell = getattr(trial, "cell", None)
            if cell is None or space is not cell.controller.cycle._space:
                return run(space, path, operation, x)
            if id(space) not in recorders:
                recorders[id(space)] = Recorder(space, run)
            return recorders[id(space)].run(space, path, operation, x)

        monkeypatch.setattr(entry, "run", taped)
        faults |= set(trial.run().cell.faults)
        for recorder in recorders.values():
            compared, worst, allocations = replay(exported[trial.setup.robot], recorder.tape)
            assert (worst <= 1e-12, allocations) == (True, 0), (seed, worst)
            total += compared
    assert total > 20_000 and len(faults) >= 4


def test_the_exported_record_is_that_of_an_arm_controller_with_the_profile(exported):
    robot, folder = Robot.bundled("panda"), exported["panda"]
    controller = ArmController(robot, **profile_of("franka", "controller"))
    arm = RealArm("panda", robot.home, np.random.default_rng(0), adds=True)
    tape = [entry_of(WRITE, 0, (folder / RECORD).read_bytes())]
    for k in range(600):
        arm.pushed[1] = 8.0 * (k > 100)
        if k == 400:
            controller.stop()
            tape.append(entry_of(entry.STOP))
        state = arm.read()
        command = controller.step(k * DT, *state)
        arm.step(command)
        tape += [
            entry_of(STEP, 1, state.tobytes(), k * DT),
            entry_of(COMPARE, 0, command.tobytes()),
        ]
    compared, worst, allocations = replay(folder, tape)
    assert (compared, allocations) == (600, 0) and worst <= 1e-12 and abs(command[1]) > 1.0
    wrong = entry_of(COMPARE, 0, (command + 1e-9).tobytes())
    assert replay(folder, [*tape, wrong])[1] == pytest.approx(1e-9, rel=1e-3)


def test_the_manuals_loop_in_c_streams_a_target(exported, tmp_path):
    manual = (ROOT / "docs" / "real-time.md").read_text()
    start, cycle = manual.split("```c\n")[1].split("```")[0].split("\n\n")
    home = ", ".join(map(str, Robot.bundled("panda").home))
    headers = "math.h", "stdio.h", "stdlib.h", "string.h", HEADER
    (tmp_path / "loop.c").write_text(
        "".join(f"#include <{name}>\n" for name in headers)
        + f"""int main(void) {{ {start}
        double q[] = {{{home}}}, wanted_q[] = {{{home}}}, v[7] = {{0}}, torque[7];
        wanted_q[0] += 0.1;
        for (double t = 0.0; t < 0.02; t += 0.001) {{ {cycle} if (written != 1) return 1; }}
        printf("%f", torque[0]); }}"""
    )
    (tmp_path / "cycle").symlink_to(exported["panda"])
    linking = "-Lcycle", "-lrobot_mechanics_cycle", "-Wl,-rpath,cycle"
    call("cc", *STRICT[1:], "-Icycle", "loop.c", *linking, "-o", "loop", cwd=tmp_path)
    assert float(call("./loop", cwd=tmp_path)) > 0.5


def test_the_library_needs_libm_alone(exported):
    folder = exported["panda"]
    assert "python" not in call("ldd", folder / "replay").lower()
    needed = [line.split() for line in call("nm", "-Du", folder / LIBRARY).splitlines()]
    libm = call("nm", "-D", call("cc", "-print-file-name=libm.so.6").strip()).splitlines()
    allowed = {"memcpy", "memmove", "memset", *(line.split()[-1].split("@")[0] for line in libm)}
    assert {"memcpy"} <= {name.split("@")[0] for kind, name in needed if kind == "U"} <= allowed


def test_the_header_is_c_and_has_every_field_in_its_place(exported, tmp_path):
    def places(dtype, prefix="", start=0):
        for name in dtype.names:
            at = start + offset(dtype, name)
            yield prefix + name + "_" * (name == "catch"), at
            if dtype[name].names:
                yield from places(dtype[name], f"{name}.", at)

    checks = [
        f'_Static_assert(offsetof(robot_mechanics_record, {name}) == {at}, "{name}");'
        for name, at in places(RECORD_TYPE)
    ]
    (tmp_path / "check.c").write_text("\n".join([f'#include "{HEADER}"', *checks, ""]))
    flags = "-std=c11", *STRICT[1:], "-fsyntax-only"
    call("cc", *flags, "-I", exported["ur5e"], tmp_path / "check.c")
    assert '{"shoulder_pan_joint", ' in (exported["ur5e"] / HEADER).read_text()


def test_a_record_of_another_version_is_refused_and_left_alone(exported):
    library = ctypes.CDLL(str(exported["panda"] / LIBRARY))
    record = np.fromfile(exported["panda"] / RECORD, RECORD_TYPE)
    q, command = np.array(Robot.bundled("panda").home), np.full(7, np.nan)

    def step():
        pointers = [each.ctypes for each in (record, q, command)]
        zero = ctypes.c_double(0.0)
        return library.robot_mechanics_step(pointers[0], None, zero, pointers[1], None, pointers[2])

    record["version"] += 1
    before = record.tobytes()
    assert step() == FOREIGN and record.tobytes() == before and np.isnan(command).all()
    record["version"] -= 1
    assert step() == 1 and np.abs(command).max() < 1e-9


def test_without_a_profile_no_record_is_guessed(tmp_path, capsys):
    assert main(["export", "--robot", "ur5e", "--output", str(tmp_path)]) == 0
    assert {each.name for each in tmp_path.iterdir()} == {LIBRARY, HEADER}
    assert "--profile" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("robot_adds_gravity: true", "must set robot_adds_friction"),
        ("robot_adds_gravity: true, robot_adds_friction: true, torque_limt: 3", "torque_limt"),
        (
            "robot_adds_gravity: true, robot_adds_friction: true, law: gravity_compensation",
            "Python",
        ),
        ("output: position, workspace: [0, 0, 0, 1, 1, 1]", "only the controller node"),
    ],
)
def test_a_profile_that_cannot_be_honoured_is_refused(tmp_path, capsys, parameters, message):
    (tmp_path / "p.yaml").write_text(f"controller: {{ros__parameters: {{{parameters}}}}}")
    words = ["export", "--profile", str(tmp_path / "p.yaml"), "--output", str(tmp_path / "out")]
    assert main(words) == 2 and message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_numbers_in_quotes_give_the_same_record(exported, tmp_path):
    text = (ROOT / "config" / "hardware" / "franka.yaml").read_text()
    (tmp_path / "p.yaml").write_text(re.sub(r": ([\d.]+)$", r': "\1"', text, flags=re.M))
    assert main(["export", "--profile", str(tmp_path / "p.yaml"), "--output", str(tmp_path)]) == 0
    ours, clean = (np.fromfile(x / RECORD, RECORD_TYPE) for x in (tmp_path, exported["panda"]))
    assert ours == clean


def test_a_law_that_allocates_or_raises_is_refused():
    class Allocates(Spring):
        @staticmethod
        def compute(q, v, reference, mass, bias, gains, memory, dt, tau):
            tau[0] = (bias + q)[0]

    class Raises(CompiledLaw):
        @staticmethod
        def compute(q, v, reference, mass, bias, gains, memory, dt, tau):
            if q[0] > 1.0:
                raise ValueError("too far")

    for law, message in ((Allocates, "must not make arrays"), (Raises, "can raise")):
        with pytest.raises(InputError, match=message):
            cycle_library(LEAST_ROOM, [law])


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("clang-tidy"), reason="needs clang-tidy")
def test_clang_tidy_finds_nothing(exported):
    sources = PLUGIN / "link.cpp", *PROGRAMS.glob("*.cpp")
    call("clang-tidy", "--quiet", *sources, "--", *STRICT, "-I", PLUGIN, "-I", exported["panda"])
