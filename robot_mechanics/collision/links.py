"""The robot's own shapes, and which pairs of its links are worth checking."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any, TypeAlias

import coal
import numpy as np

from robot_mechanics.collision.pairs import Pairs, Part
from robot_mechanics.collision.shapes import Mesh
from robot_mechanics.errors import DescriptionError, InputError
from robot_mechanics.model import Robot
from robot_mechanics.model.description import Shape

LinkPairs: TypeAlias = set[frozenset[str]]

_PRIMITIVES = {
    "box": coal.Box,
    "sphere": coal.Sphere,
    "cylinder": coal.Cylinder,
    "capsule": coal.Capsule,
}
_SAMPLES = 200
_MOST_APART = 10  # of the samples, for a pair that counts as always touching


def link_parts(robot: Robot, skip_missing_meshes: bool) -> tuple[list[Part], tuple[str, ...]]:
    """Every collision shape, and the links that lost one because its mesh cannot be read."""
    parts, incomplete = [], {}
    for name, link in robot._description.links.items():
        body, placement, _ = robot._tree.frames[name]
        for shape in link.collisions:
            if shape.kind != "mesh" and not any(shape.size):
                continue  # A placeholder that exporters write.
            try:
                parts.append(Part(name, body, placement @ shape.origin, _geometry(robot, shape)))
            except InputError as error:
                if not skip_missing_meshes:
                    raise DescriptionError(f"link {name}: {error}") from None
                incomplete[name] = True
    return parts, tuple(incomplete)


def _geometry(robot: Robot, shape: Shape) -> Any:
    if shape.kind != "mesh":
        return _PRIMITIVES[shape.kind](*shape.size)
    path = robot._source.find_file(shape.filename)
    if path is None:
        raise InputError(
            f"cannot find {shape.filename}; source its workspace, give its folder in "
            "package_paths (--package-path), or leave the link unchecked with "
            "skip_missing_meshes (--skip-missing-meshes)"
        )
    return Mesh.from_file(path, shape.size)._geometry()


def part_pairs(parts: Sequence[Part], ignored: LinkPairs) -> list[tuple[int, int]]:
    """The pairs that can move relative to each other and are not ignored."""
    return [
        (i, j)
        for (i, a), (j, b) in combinations(enumerate(parts), 2)
        if a.body != b.body and frozenset((a.owner, b.owner)) not in ignored
    ]


def neighbours(robot: Robot) -> LinkPairs:
    """Each link with the nearest one above it that has a shape. They meet at their joint."""
    description = robot._description
    above: dict[str, str] = {}
    for joint in description.joints.values():
        has_shape = description.links[joint.parent].collisions
        above[joint.child] = joint.parent if has_shape else above.get(joint.parent, joint.parent)
    return {frozenset(pair) for pair in above.items()}


def always_touching(
    robot: Robot, parts: Sequence[Part], ignored: LinkPairs, margin: float
) -> LinkPairs:
    """The other link pairs that collide in 95% of a fixed sample of configurations."""
    indices = part_pairs(parts, ignored)
    pairs = Pairs(robot._tree, parts, indices, margin)
    links = [frozenset(pairs.names(pair)) for pair in range(len(indices))]
    lower = np.maximum(robot.limits.lower, robot.home - np.pi)
    upper = np.minimum(robot.limits.upper, robot.home + np.pi)
    candidates, apart = set(links), Counter[frozenset[str]]()
    for q in np.random.default_rng(0).uniform(lower, upper, (_SAMPLES, robot.dof)):
        placed, free = pairs.place(q), set(candidates)
        for pair in pairs.suspects(placed):
            if links[pair] in free and pairs.collides(placed, pair):
                free.remove(links[pair])
        apart.update(free)
        candidates -= {pair for pair in free if apart[pair] > _MOST_APART}
        if not candidates:
            break
    return candidates
