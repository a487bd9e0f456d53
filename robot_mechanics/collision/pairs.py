"""Parts on bodies, the pairs of them that are checked, and coal's answers for those pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import coal
import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.collision.bounds import PART, place
from robot_mechanics.model.tree import Tree

RESOLUTION = 1e-3  # m that two parts may move, relative to each other, between looks at a path

_DISTANCE = coal.DistanceRequest()
_DISTANCE.gjk_tolerance = 1e-9


@dataclass(frozen=True, eq=False)
class Part:
    """One coal shape of a link or an obstacle, at `placement` (4x4) in a body."""

    owner: str
    body: int
    placement: Array
    geometry: Any

    def record(self) -> tuple[Any, ...]:
        """Its row of a PART array."""
        self.geometry.computeLocalAABB()
        box = self.geometry.aabb_local
        half_size = (box.max_ - box.min_) / 2
        radius = self.geometry.aabb_radius
        if isinstance(self.geometry, coal.Sphere):
            radius = self.geometry.radius
        rotation, translation = self.placement[:3, :3], self.placement[:3, 3]
        return self.body, rotation, translation, box.center(), half_size, radius


class Placed(NamedTuple):
    """One configuration: poses (3x4), and a distance that each pair is at least apart."""

    bodies: Array
    parts: Array
    bounds: Array


class Pairs:
    """Never changes once made, so scenes and threads share it."""

    def __init__(
        self, tree: Tree, parts: Sequence[Part], pairs: Sequence[tuple[int, int]], margin: float
    ) -> None:
        self._tree, self._parts, self._pairs, self._margin = tree, parts, pairs, margin
        self._records = np.array([part.record() for part in parts], PART)
        self._indices = np.array(pairs, np.int64).reshape(-1, 2)
        self._unplaced = np.tile(np.eye(4)[:3], (len(tree.bodies) + 1, 1, 1))
        self._request = coal.CollisionRequest()
        self._request.security_margin, self._request.enable_contact = margin, False
        self._moved_by = np.zeros((len(tree.bodies) + 1, len(tree.bodies)))
        for body in range(len(tree.bodies)):
            self._moved_by[body, tree.chain(body)] = 1.0
        first, second = self._moved_by[self._records["body"][self._indices.T]]
        # +1 or -1 where a joint moves only the second or only the first part of a pair.
        self._sides = second - first

    def names(self, pair: int) -> tuple[str, str]:
        a, b = self._pairs[pair]
        return self._parts[a].owner, self._parts[b].owner

    def place(self, q: Array) -> Placed:
        poses, bounds = np.empty((len(self._parts), 3, 4)), np.empty(len(self._pairs))
        placed = Placed(self._unplaced.copy(), poses, bounds)
        place(self._tree.bodies, self._records, self._indices, q, *placed)
        return placed

    def suspects(self, placed: Placed) -> list[int]:
        """The pairs that the broad phase cannot clear."""
        return list((placed.bounds <= self._margin).nonzero()[0].tolist())

    def collides(self, placed: Placed, pair: int) -> bool:
        return bool(coal.collide(*self._posed(placed, pair), self._request, coal.CollisionResult()))

    def clearances(self, q: Array, within: float) -> tuple[Array, Array]:
        placed = self.place(q)
        suspects = (placed.bounds < within).nonzero()[0].tolist()
        found = ((pair, self._nearest(placed, pair)) for pair in suspects)
        near = {pair: result for pair, result in found if result.min_distance < within}
        points = np.reshape([result.getNearestPoint1() for result in near.values()], (-1, 1, 3))
        normals = np.reshape([_normal(result) for result in near.values()], (-1, 1, 3))
        axes, origins = placed.bodies[:-1, :, 2], placed.bodies[:-1, :, 3]
        sliding = self._tree.bodies["prismatic"][:, None]
        velocities = np.where(sliding, axes, np.cross(axes, points - origins))
        rates = self._sides[list(near)] * (velocities * normals).sum(axis=2)
        distances = np.array([result.min_distance for result in near.values()])
        return distances, self._tree.coupling.reduce(rates)

    def sweep(self, path: Array) -> tuple[int, float] | None:
        """The first pair to collide along the polyline, and where: 2.5 is mid third segment.

        Conservative advancement: a pair's clearance is a budget, which the joints' motion uses up
        no faster than their levers allow. A pair is looked at again when its budget is spent.
        """
        full = self._tree.coupling.position(path)
        levers = self._levers(np.abs(full).max(axis=0))
        budgets = np.zeros(len(self._pairs))
        for segment, turns in enumerate(np.abs(np.diff(full, axis=0))):
            start, end = path[segment : segment + 2]
            costs, share = np.maximum(levers @ turns, 1e-12), 0.0
            while (step := (budgets / costs).min(initial=np.inf)) < 1.0 - share:
                share += step
                budgets -= step * costs
                pair = self._renew(budgets, start + share * (end - start))
                if pair is not None:
                    return pair, segment + share
            budgets -= (1.0 - share) * costs
        return None

    def _renew(self, budgets: Array, q: Array) -> int | None:
        """Raise the budgets that are nearly spent, or give a pair that collides."""
        placed = self.place(q)
        np.maximum(budgets, placed.bounds - self._margin, out=budgets)
        for pair in (budgets < RESOLUTION).nonzero()[0].tolist():
            clearance = self._nearest(placed, pair).min_distance - self._margin
            if clearance <= 0.0:
                return int(pair)
            budgets[pair] = clearance + RESOLUTION
        return None

    def _levers(self, farthest: Array) -> Array:
        """(pairs, bodies): the most that a pair can close for a unit of each joint's motion."""
        bodies, records = self._tree.bodies, self._records
        lengths = np.linalg.norm(bodies["translation"], axis=1) + bodies["prismatic"] * farthest
        depths = self._moved_by @ lengths
        centres = records["translation"] + np.einsum(
            "nij,nj->ni", records["rotation"], records["centre"]
        )
        ends = depths[records["body"]] + np.linalg.norm(centres, axis=1) + records["radius"]
        levers = np.where(bodies["prismatic"], 1.0, ends[:, None] - depths[:-1])
        first, second = levers[self._indices.T]
        return np.asarray(np.where(self._sides > 0, second, first) * np.abs(self._sides))

    def _nearest(self, placed: Placed, pair: int) -> Any:
        result = coal.DistanceResult()
        coal.distance(*self._posed(placed, pair), _DISTANCE, result)
        return result

    def _posed(self, placed: Placed, pair: int) -> tuple[Any, ...]:
        a, b = self._pairs[pair]
        A, B = placed.parts[a], placed.parts[b]
        return (
            self._parts[a].geometry,
            coal.Transform3s(A[:, :3], A[:, 3]),
            self._parts[b].geometry,
            coal.Transform3s(B[:, :3], B[:, 3]),
        )


def _normal(result: Any) -> Any:
    """From the first shape to the second. coal gives none for two meshes."""
    if result.min_distance > 1e-6:
        return (result.getNearestPoint2() - result.getNearestPoint1()) / result.min_distance
    return np.nan_to_num(result.normal)
