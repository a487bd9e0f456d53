"""Decides which joints of a description move, and where the others are locked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from robot_mechanics._checks import choice, listed, vector
from robot_mechanics.errors import DescriptionError, InputError
from robot_mechanics.model.description import Description, Joint


@dataclass(frozen=True)
class Selection:
    """`joints` are the user's coordinates. Movable joints not in `locked` follow one of them."""

    base: str
    tips: tuple[str, ...]
    joints: tuple[Joint, ...]
    locked: dict[str, float]


def select(
    description: Description, tips: Sequence[str], base: str | None, locked: Mapping[str, float]
) -> Selection:
    base = description.root if base is None else choice(base, description.links, "base link")
    movable = {name: joint for name, joint in description.joints.items() if joint.moves}
    above_base = [joint for joint in description.joints_to(base) if joint.moves]
    if tips:
        wanted = {name for tip in tips for name in _chain(description, base, above_base, tip)}
    else:
        wanted = _below(description, above_base[-1].child if above_base else description.root)

    positions = {name: _lock_position(movable, name, value) for name, value in locked.items()}
    leaders = {_leader(movable[name]) for name in wanted if name in movable}
    leaders -= positions.keys() | {_leader(joint) for joint in above_base}
    joints = tuple(joint for name, joint in movable.items() if name in leaders)
    if not joints:
        where = f"between {base} and {listed(tips)}" if tips else f"below {base}"
        raise DescriptionError(f"no joint moves {where}")

    for name, joint in movable.items():
        if joint.mimic is None and name not in leaders:
            positions.setdefault(name, float(np.clip(0, joint.lower, joint.upper)))
    for name, joint in movable.items():
        if joint.mimic and joint.mimic.leader not in leaders:
            leader = positions.get(joint.mimic.leader, 0.0)
            positions[name] = joint.mimic.multiplier * leader + joint.mimic.offset
    moving = movable.keys() - positions.keys()
    return Selection(base, tuple(tips) or _only_end(description, joints, moving), joints, positions)


def _leader(joint: Joint) -> str:
    return joint.mimic.leader if joint.mimic else joint.name


def _chain(description: Description, base: str, above_base: list[Joint], tip: str) -> list[str]:
    path = description.joints_to(choice(tip, description.links, "tip link"))
    names = [joint.name for joint in path]
    if backwards := [joint.name for joint in above_base if joint.name not in names]:
        raise InputError(
            f"the tip {tip} is not below the base {base}: "
            f"the way there runs backwards through {listed(backwards)}"
        )
    return names


def _below(description: Description, top: str) -> set[str]:
    links, joints = {top}, set()
    for joint in description.joints.values():
        if joint.parent in links:
            links.add(joint.child)
            joints.add(joint.name)
    return joints


def _lock_position(movable: dict[str, Joint], name: str, value: float) -> float:
    joint = movable[choice(name, movable, "joint to lock")]
    if joint.mimic:
        raise InputError(f"joint {name} mimics {joint.mimic.leader}; lock that one")
    position = float(vector([value], 1, f"the locked position of {name}")[0])
    if not joint.lower <= position <= joint.upper:
        raise InputError(
            f"joint {name} cannot be locked at {position:g}, "
            f"outside its limits {joint.lower:g} to {joint.upper:g}"
        )
    return position


def _only_end(
    description: Description, joints: Sequence[Joint], moving: set[str]
) -> tuple[str, ...]:
    """The tip of a serial arm that was given none. Nothing where the choice is open."""
    last = joints[-1]
    chain = {joint.name for joint in description.joints_to(last.child)}
    if any(joint.name not in chain for joint in joints):
        return ()
    beyond = [description.joints[name] for name in _below(description, last.child)]
    links = {last.child} | {joint.child for joint in beyond}
    ends = links - {joint.parent for joint in beyond}
    if "tool0" in links:  # The ROS-Industrial name of the flange's tool frame.
        return ("tool0",)
    serial = moving <= chain | {joint.name for joint in beyond}
    return tuple(ends) if serial and len(ends) == 1 else ()
