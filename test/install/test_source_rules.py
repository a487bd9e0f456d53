"""Rules of the source that neither ruff nor import-linter can hold."""

import ast
import re
from collections import Counter
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from robot_mechanics import Robot

ROOT = Path(__file__).resolve().parents[2]


def nodes(*folders):
    for folder in folders:
        for file in sorted((ROOT / folder).rglob("*.py")):
            name = file.relative_to(ROOT).as_posix()
            yield from ((name, node) for node in ast.walk(ast.parse(file.read_text())))


@pytest.mark.once
def test_only_a_robot_uses_its_private_members():
    robot = Robot.bundled("ur5e")
    members = {*dir(robot), *dir(robot.internals)}
    private = {name for name in members if name.startswith("_") and not name.endswith("__")}
    uses = [
        f"{file}:{node.lineno}: {node.attr}"
        for file, node in nodes("robot_mechanics", "test", "benchmarks", "examples")
        if isinstance(node, ast.Attribute)
        and node.attr in private
        and ast.unparse(node.value) != "self"
        and file != "robot_mechanics/model/robot.py"
    ]
    assert uses == [], "use robot.internals"


def test_this_numpy_has_every_name_that_the_source_uses():
    """A kernel from the cache runs on any NumPy, but would not compile without its names."""
    found = (ast.unparse(x) for _, x in nodes("robot_mechanics") if isinstance(x, ast.Attribute))
    names = {name for name in found if re.fullmatch(r"np(\.\w+)+", name)}
    assert "np.zeros" in names
    for name in names:
        reduce(getattr, name.split(".")[1:], np)


@pytest.mark.once
def test_no_two_classes_share_a_name():
    names = Counter(x.name for _, x in nodes("robot_mechanics") if isinstance(x, ast.ClassDef))
    # Both are public: a result of `ik`, and one of the `steps`.
    assert {name: count for name, count in names.items() if count > 1} == {"Line": 2}
