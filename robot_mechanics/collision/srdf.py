"""Reads the link pairs that a MoveIt SRDF says not to check."""

from __future__ import annotations

from collections.abc import Sequence
from xml.dom.minidom import Element

from robot_mechanics._checks import listed
from robot_mechanics._files import PathLike
from robot_mechanics.collision.links import LinkPairs
from robot_mechanics.errors import DescriptionError
from robot_mechanics.model import Robot
from robot_mechanics.model.source import locate, read_urdf_text
from robot_mechanics.model.xml_text import attribute, children, parse


def disabled_pairs(source: PathLike, robot: Robot) -> LinkPairs:
    """`source` is a path, a `package://` reference or text. Links the robot lacks are skipped."""
    found = locate(source, robot._source.package_paths)
    try:
        return _disabled(parse(read_urdf_text(source, found, {})), robot.link_names)
    except DescriptionError as error:
        raise DescriptionError(f"{found.path.name if found.path else 'SRDF'}: {error}") from None


def _disabled(root: Element, links: Sequence[str]) -> LinkPairs:
    if root.tagName != "robot":
        raise DescriptionError(f"an SRDF starts with <robot>, not <{root.tagName}>")
    if children(root, "link"):
        raise DescriptionError("this is a URDF, not an SRDF")
    unchecked = [attribute(x, "link") for x in children(root, "disable_default_collisions")]
    by_default = {frozenset((a, b)) for a in set(unchecked) & set(links) for b in links if a != b}
    named = _pairs(root, "disable_collisions")
    known = {pair for pair in named if pair.issubset(links)}
    if named and not known:
        raise DescriptionError(
            f"none of its pairs, such as {' and '.join(min(map(sorted, named)))}, is of this "
            f"robot, whose links are: {listed(links)}"
        )
    return (by_default - _pairs(root, "enable_collisions")) | known


def _pairs(root: Element, tag: str) -> LinkPairs:
    pairs = {
        frozenset(attribute(x, end) for end in ("link1", "link2")) for x in children(root, tag)
    }
    if any("" in pair for pair in pairs):
        raise DescriptionError(f'every <{tag}> needs link1="..." and link2="..."')
    return pairs
