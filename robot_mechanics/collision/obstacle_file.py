"""Reads one entry of an obstacle file."""

from __future__ import annotations

from typing import Any

from robot_mechanics._checks import Array, choice, listed, vector
from robot_mechanics.collision.shapes import Box, Cylinder, Mesh, Shape, Sphere
from robot_mechanics.errors import InputError
from robot_mechanics.model.source import Source
from robot_mechanics.model.transforms import from_xyz_rpy

_SIZES = {
    "box": ("size",),
    "sphere": ("radius",),
    "cylinder": ("radius", "length"),
    "mesh": ("file",),
}


def read_obstacle(entry: Any, source: Source) -> tuple[Shape, Array, Any]:
    """Its shape, its pose, and the links that may touch it."""
    if not isinstance(entry, dict) or "shape" not in entry:
        raise InputError(f"it needs a `shape`, one of: {listed(_SIZES)}")
    kind = choice(entry["shape"], _SIZES, "shape")
    known = ["shape", *_SIZES[kind], *(["scale"] if kind == "mesh" else []), "xyz", "rpy"]
    for key in entry:
        choice(key, [*known, "touching"], "key")
    if missing := [key for key in _SIZES[kind] if key not in entry]:
        raise InputError(f"a {kind} needs: {listed(missing)}")
    pose = from_xyz_rpy(*(vector(entry.get(key, (0, 0, 0)), 3, key) for key in ("xyz", "rpy")))
    return _shape(kind, entry, source), pose, entry.get("touching") or ()


def _shape(kind: str, entry: dict[str, Any], source: Source) -> Shape:
    if kind == "box":
        return Box(entry["size"])
    if kind == "sphere":
        return Sphere(entry["radius"])
    if kind == "cylinder":
        return Cylinder(entry["radius"], entry["length"])
    path = source.find_file(str(entry["file"]))
    if path is None:
        raise InputError(f"cannot find {entry['file']}")
    return Mesh.from_file(path, entry.get("scale", 1.0))
