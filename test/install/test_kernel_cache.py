"""Compiled code is kept between runs, but not once any of its sources has changed."""

import shutil
import subprocess
import sys
from pathlib import Path

import robot_mechanics

PROBE = """from robot_mechanics._kernels.compiling import kernel
from robot_mechanics._kernels.vectors import dot
@kernel
def probe():
    return dot((1.0, 2.0, 3.0), (1.0, 1.0, 1.0))
print(probe(), len(probe.stats.cache_hits))
"""


def test_a_change_to_a_shared_part_reaches_cached_kernels(tmp_path):
    package = tmp_path / "robot_mechanics"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(robot_mechanics.__file__).parent, package, ignore=skipped)
    (tmp_path / "probe.py").write_text(PROBE)

    def run():
        return subprocess.check_output([sys.executable, "probe.py"], cwd=tmp_path, text=True)

    assert [run(), run()] == ["6.0 0\n", "6.0 1\n"]
    shared = package / "_kernels/vectors.py"
    shared.write_text(shared.read_text().replace("+ a[2] * b[2]", "- a[2] * b[2] "))
    assert run() == "0.0 0\n"
