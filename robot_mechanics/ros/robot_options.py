"""Turns the flat values of ROS parameters or a command line into options for ``Robot.load``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from robot_mechanics._checks import vector
from robot_mechanics.errors import InputError
from robot_mechanics.model.transforms import from_xyz_rpy


def robot_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that these robot parameters give. An empty or absent one means the default."""
    plain = ("tip", "base", "gravity", "actuators", "package_paths")
    options = {name: values.get(name) for name in plain}
    options["xacro_args"] = assignments(values.get("xacro_args") or (), "a xacro argument")
    joints, positions = values.get("locked_joints") or (), values.get("locked_positions") or ()
    if len(joints) != len(positions):
        raise InputError(
            f"locked_joints has {len(joints)} names but locked_positions {len(positions)} values"
        )
    options["locked"] = dict(zip(joints, positions, strict=True))
    options = {name: value for name, value in options.items() if value}
    if tool := values.get("tool"):
        if len(tool) not in (3, 6):
            raise InputError(f"tool takes x y z or x y z roll pitch yaw, not {len(tool)} numbers")
        offset = vector([*tool, 0.0, 0.0, 0.0][:6], 6, "tool")
        options["tool"] = from_xyz_rpy(offset[:3], offset[3:])
    return options


def assignments(words: Iterable[str], what: str) -> dict[str, str]:
    """Names and values from words such as ``hand=true``, or ``hand:=true`` as ROS writes it."""
    pairs = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise InputError(f"{what} is written NAME=VALUE, not '{word}'")
        pairs[name.removesuffix(":")] = value
    return pairs
