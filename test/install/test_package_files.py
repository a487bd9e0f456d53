"""The files that describe the package agree with each other and with the code."""

import ast
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import robot_mechanics

pytestmark = pytest.mark.once

ROOT = Path(__file__).resolve().parents[2]

ROSDEP_KEYS = {
    "matplotlib": "python3-matplotlib",
    "mpl_toolkits": "python3-matplotlib",
    "numba": "python3-numba",
    "llvmlite": "python3-numba",
    "numpy": "python3-numpy",
    "scipy": "python3-scipy",
    "tf2_ros": "tf2_ros_py",
    "urdf_parser_py": "urdfdom_py",
    "yaml": "python3-yaml",
}
# Not in rosdep. The code that needs one says how to install it. websockets comes with viser.
OPTIONAL = {"daqp", "gz", "sdformat14", "rosbags", "viser", "websockets"}


def imported_packages():
    for file in (ROOT / "robot_mechanics").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_import_has_a_rosdep_key_or_is_optional():
    declared = {tag.text for tag in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    foreign = set(imported_packages()) - sys.stdlib_module_names - OPTIONAL - {"robot_mechanics"}
    assert {ROSDEP_KEYS.get(name, name) for name in foreign} - declared == set()


def test_versions_agree():
    for manifest in ("package.xml", "interfaces/package.xml", "plugin/package.xml"):
        assert ElementTree.parse(ROOT / manifest).findtext("version") == robot_mechanics.__version__


def test_every_ros_wheel_is_pinned_with_a_hash():
    entries = (ROOT / "requirements/ros-jazzy.txt").read_text().replace("\\\n", "").splitlines()
    assert len(entries) > 100
    for entry in entries:
        assert re.fullmatch(r"ros-[\w-]+==[\d.]+( +--hash=sha256:[0-9a-f]{64})+", entry)


def test_the_pins_cover_what_is_asked_for_and_name_no_index():
    def names(file):
        return set(re.findall(r"^[a-z][\w-]*", file.read_text(), re.MULTILINE))

    for wanted in (ROOT / "requirements").glob("*.in"):
        pins = wanted.with_name("runtime.txt" if "build" in wanted.stem else f"{wanted.stem}.txt")
        assert names(wanted) <= names(pins), "run requirements/update"
        assert "://" not in pins.read_text()
