"""Compiled code is kept between runs, but not once any of its sources has changed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import robot_mechanics
from robot_mechanics._kernels.compiling import routine

pytestmark = pytest.mark.once

PROBE = """from robot_mechanics._kernels.compiling import kernel
from robot_mechanics._kernels.vectors import dot
from robot_mechanics.relay import FACTOR
@kernel
def probe():
    return FACTOR * dot((1.0, 2.0, 3.0), (1.0, 1.0, 1.0))
print(probe(), len(probe.stats.cache_hits))
"""


def test_a_change_to_any_file_that_a_kernel_reads_from_reaches_it(tmp_path):
    package = tmp_path / "robot_mechanics"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(robot_mechanics.__file__).parent, package, ignore=skipped)
    (tmp_path / "probe.py").write_text(PROBE)
    # Two files that have nothing to do with Numba.
    relay = "from robot_mechanics import (\n    Robot,\n    plain,\n)\nFACTOR = plain.FACTOR\n"
    (package / "relay.py").write_text(relay)
    (package / "plain.py").write_text("FACTOR = 1.0\n")

    def run():
        return subprocess.check_output([sys.executable, "probe.py"], cwd=tmp_path, text=True)

    assert [run(), run()] == ["6.0 0\n", "6.0 1\n"]
    (package / "cli/main.py").write_text("")
    assert run() == "6.0 1\n"
    (package / "plain.py").write_text("FACTOR = 10.0\n")
    assert run() == "60.0 0\n"
    shared = package / "_kernels/vectors.py"
    shared.write_text(shared.read_text().replace("+ a[2] * b[2]", "- a[2] * b[2] "))
    assert run() == "0.0 0\n"


def test_kernels_run_where_the_installation_and_the_home_folder_are_read_only(tmp_path):
    probe = "from robot_mechanics._kernels.compiling import kernel\n@kernel\ndef probe():\n"
    (tmp_path / "probe.py").write_text(
        f"{probe} return 6\nprint(probe(), len(probe.stats.cache_hits))"
    )
    # Files in the folders' places stop even root.
    (tmp_path / "__pycache__").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), "/dev/null")
    environment = {**os.environ, **nowhere, "TMPDIR": str(tmp_path)}

    def run():
        command = [sys.executable, "probe.py"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, text=True, capture_output=True
        )

    assert [run().stdout, run().stdout] == ["6 0\n", "6 1\n"]
    (spare,) = tmp_path.glob("robot_mechanics-*")
    spare.chmod(0o777)
    unsafe = run()
    assert unsafe.stdout == "6 0\n" and "set NUMBA_CACHE_DIR" in unsafe.stderr


def test_a_cached_kernel_is_loaded_without_the_compiler(tmp_path):
    (tmp_path / "probe.py").write_text(
        "import sys\nimport numpy as np\nfrom robot_mechanics._kernels.compiling import kernel\n"
        "@kernel\ndef probe(x):\n return 2.0 * x\n"
        "print(probe(np.ones(1)), 'numba.np.arraymath' in sys.modules)"
    )
    runs = (subprocess.check_output([sys.executable, "probe.py"], cwd=tmp_path) for _ in range(2))
    assert list(runs) == [b"[2.] True\n", b"[2.] False\n"]


def test_only_a_kernel_is_optimised_and_made_machine_code_and_not_its_parts():
    @routine
    def part(x):
        return (x + 1.0) * 2.0

    @routine
    def middle(x):
        return part(x) + part(-x)

    @numba.njit
    def whole(x):
        return middle(x)

    assert whole(3.0) == 4.0
    (compiled,), (finished,) = middle.overloads.values(), whole.overloads.values()
    calls = re.compile(r"call .*4part")
    assert calls.search(compiled.library.get_llvm_str())
    assert not calls.search(finished.library.get_llvm_str())
    engine = finished.library.codegen._engine
    assert engine.is_symbol_defined(finished.fndesc.llvm_func_name)
    assert not engine.is_symbol_defined(compiled.fndesc.llvm_func_name)
