"""The parameter tables in docs/ and the files in config/, against the running nodes."""

import re
from importlib import util

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from support.ros import CONFIG, Graph

pytestmark = pytest.mark.ros

ADDS = {"robot_adds_gravity": False, "robot_adds_friction": False}
# What each node is started with, besides the robot. All else must be at its default.
NODES = {
    "kinematics": {},
    "ik_server": {},
    "controller": ADDS,
    "guard": ADDS,
    "simulator": {},
    "target_marker": {},
    "viewer": {"port": 0},
}
NEEDS = {"target_marker": "interactive_markers", "viewer": "viser"}
FROM_RCLPY = {"use_sim_time", "start_type_description_service"}


def documented(heading_pattern):
    """{name: the default's cell} of the tables under matching headings, in any page."""
    rows = {}
    for page in (CONFIG.parent / "docs").glob("*.md"):
        for heading, body in re.findall(
            r"^#+ ([^\n]*)\n(.*?)(?=^#+ |\Z)", page.read_text(), re.M | re.S
        ):
            if re.search(heading_pattern, heading) and "parameters" in heading.lower():
                rows.update(re.findall(r"^\| `([^`]+)` \| *([^|]*?) *\|", body, re.M))
    return rows


def same(written, actual):
    written, actual = np.ravel(written), np.ravel(actual)
    if "U" in (written.dtype.kind, actual.dtype.kind) or not (written.size and actual.size):
        return [str(x) for x in written] == [str(x) for x in actual]
    return written.size in (1, actual.size) and np.allclose(written, actual, rtol=1e-9, atol=0.0)


def in_files(node, paths):
    def flat(tree, prefix=""):
        for key, value in tree.items():
            if isinstance(value, dict):
                yield from flat(value, f"{prefix}{key}.")
            else:
                yield prefix + key, value

    sections = (yaml.safe_load(path.read_text()).get(f"/**/{node}", {}) for path in paths)
    return dict(item for each in sections for item in flat(each.get("ros__parameters", {})))


@pytest.mark.parametrize("node", NODES)
def test_docs_and_config_agree_with_the_node(node):
    if node in NEEDS and util.find_spec(NEEDS[node]) is None:
        pytest.skip(f"{NEEDS[node]} is not installed")
    given = {"robot": "panda", **NODES[node]}
    with Graph() as graph:
        module = "robot_mechanics.viewer" if node == "viewer" else None
        graph.start(node, module=module, defaults=False, **given)
        names = graph.call(ListParameters, f"{node}/list_parameters").result.names
        names = sorted(set(names) - FROM_RCLPY)
        values, descriptors = (
            graph.call(kind, f"{node}/{verb}_parameters", kind.Request(names=names))
            for kind, verb in ((GetParameters, "get"), (DescribeParameters, "describe"))
        )
    actual = dict(zip(names, map(parameter_value_to_python, values.values), strict=True))
    assert [each.name for each in descriptors.descriptors if not each.description] == []

    rows = {**documented("^Robot"), **documented(f"`{node}`")}
    matches = {
        row: [name for name in names if re.fullmatch(re.sub("<[^>]+>", "[^.]+", row), name)]
        for row in rows
    }
    assert [row for row in rows if not matches[row]] == [], "documented, but not declared"
    assert sorted(set(names).difference(*matches.values())) == [], "declared, but not documented"

    defaults = {name: value for name, value in actual.items() if name not in given}
    quoted = {
        row: yaml.safe_load(cell[1:-1])
        for row, cell in rows.items()
        if re.fullmatch("`[^`]+`", cell)
    }
    configured = in_files(node, [CONFIG / f"{node}.yaml"])
    for written in (quoted, configured):
        wrong = {
            name: (value, defaults[name])
            for name, value in written.items()
            if name in defaults and not same(value, defaults[name])
        }
        assert wrong == {}
    # When two files give one parameter different types, rcl may keep the first. Files that are
    # overridden must therefore write floats as floats, and lists as lists.
    for path in CONFIG.rglob("*.yaml"):
        for name, value in in_files(node, [path]).items():
            assert name in actual, f"{path.name} sets the unknown {name}"
            if name in defaults and np.size(defaults[name]):
                types = [(np.ndim(x), np.asarray(x).dtype.kind) for x in (value, defaults[name])]
                assert types[0] == types[1], f"{path.name} gives {name} another type"
