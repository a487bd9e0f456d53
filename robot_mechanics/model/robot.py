"""The Robot: a description, the choice of its moving joints, and its payload."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_mechanics._checks import Array, choice, listed, pose, vector
from robot_mechanics._files import PathLike, resource
from robot_mechanics.errors import DescriptionError, InputError
from robot_mechanics.model import dh, editing
from robot_mechanics.model.actuators import Actuators, by_joint, file_beside, read_actuator_file
from robot_mechanics.model.description import Description, Inertial
from robot_mechanics.model.inertia import checked_inertial
from robot_mechanics.model.internals import Internals, LoadOptions
from robot_mechanics.model.mechanics import Mechanics
from robot_mechanics.model.source import Source, is_text, locate, read_urdf_text
from robot_mechanics.model.urdf import read_urdf
from robot_mechanics.model.xml_text import parse

BUNDLED = {"panda": "panda.urdf", "ur5e": "ur5e.urdf", "panda_hand": "panda_hand.urdf.xacro"}
TOOL_LINK = "tool_tip"


@dataclass(frozen=True, eq=False)
class Limits:
    """What the description allows: read-only arrays (dof,), infinite where it gives no limit.

    `lower` and `upper` are in rad or m, `velocity` in those per second, and `effort` in Nm or N.
    """

    lower: Array
    upper: Array
    velocity: Array
    effort: Array
    # Rows: deceleration, velocity offset, and how far beyond the limits the two count from.
    _approach: Array | None = field(default=None, repr=False)

    def _speed(self, q: Array, v: Array) -> Array:
        """The velocity limit at q, in v's direction. An FR3's falls towards the position limits."""
        if self._approach is None:
            return np.broadcast_to(self.velocity, q.shape)
        deceleration, offset, beyond = self._approach
        room = np.where(v > 0.0, self.upper - q, q - self.lower).clip(min=1e-12) + beyond
        return np.minimum(self.velocity, np.sqrt(2 * deceleration * room) - offset)


class Robot(Mechanics):
    """A robot arm, or any tree of links. Make one with `from_urdf`, `from_dh`, `bundled` or `load`.

    `q`, `v`, `a` and `tau` are (dof,), in the order of `joint_names`: `q` in rad or m, `v` and `a`
    in those per s and per s², and `tau` in Nm or N. `frame` names a link, by default the tip.
    """

    def __init__(self, urdf: str, source: Source, options: LoadOptions) -> None:
        self.urdf = urdf
        self.internals = Internals(_described(urdf), source, options)
        selection = self.internals.selection
        self.name = self.internals.description.name
        self.base, self.tips = selection.base, selection.tips
        self.joint_names = [joint.name for joint in selection.joints]
        self.link_names = list(self.internals.tree.frames)
        self.dof = len(self.joint_names)
        approach = np.transpose([joint.approach for joint in selection.joints]).reshape(3, -1)
        self.limits = Limits(
            **{
                name: _read_only([getattr(joint, name) for joint in selection.joints])
                for name in ("lower", "upper", "velocity", "effort")
            },
            _approach=approach if np.isfinite(approach[0]).any() else None,
        )

    @classmethod
    def from_urdf(
        cls,
        source: PathLike,
        tip: str | Sequence[str] | None = None,
        *,
        base: str | None = None,
        locked: Mapping[str, float] | None = None,
        tool: ArrayLike | None = None,
        gravity: ArrayLike | None = None,
        actuators: PathLike | None = None,
        xacro_args: Mapping[str, object] | None = None,
        package_paths: PathLike | Sequence[PathLike] = (),
    ) -> Robot:
        """Load URDF or xacro from a path, a `package://` reference or XML text.

        Args:
            tip: One link or several. Only the joints that move them are kept free; the others
                are locked, with their mass. Without a tip the whole tree moves.
            base: The link in which poses are expressed. The default is the root.
            locked: Joints to hold still, with their positions (rad or m).
            tool: A pose (4x4) in the first tip. It becomes the link `tool_tip`, the new tip.
            gravity: (3,) in the base frame (m/s²). The default is 9.81 down the root link's z.
            actuators: An actuator file. The default is `NAME.actuators.yaml` beside `NAME.urdf`.
            xacro_args: Values of xacro's arguments. A xacro file can run code.
            package_paths: Folders that are, or hold, the packages that the description names.
        """
        found = locate(source, package_paths)
        if locked is not None and not isinstance(locked, Mapping):
            raise InputError('locked maps joints to positions, as in {"elbow": 0.5}')
        options = LoadOptions(
            (tip,) if isinstance(tip, str) else tuple(tip or ()),
            base,
            dict(locked or {}),
            None if gravity is None else vector(gravity, 3, "gravity").copy(),
        )
        try:
            if found.path and found.path.suffix.lower() in (".yaml", ".yml"):
                urdf = dh.file_to_urdf(found.path)
            else:
                urdf = read_urdf_text(source, found, xacro_args or {})
            robot = cls(urdf, found, options)
        except DescriptionError as error:
            if found.path is None:
                raise
            raise DescriptionError(f"{found.path.name}: {error}") from None
        if not actuators and found.path and file_beside(found.path).is_file():
            actuators = file_beside(found.path)
        if actuators:
            joints = robot.internals.description.joints.values()
            driven = [joint.name for joint in joints if joint.moves and not joint.mimic]
            values = read_actuator_file(actuators, driven)
            robot = robot.with_urdf(editing.edit_urdf(robot.urdf, actuators=values))
        return robot if tool is None else robot._with_tool(pose(tool, "tool"))

    @classmethod
    def from_dh(
        cls,
        joints: Sequence[Mapping[str, Any]],
        *,
        convention: str,
        angles: str,
        name: str = "robot",
        **options: Any,
    ) -> Robot:
        """Build a robot from a Denavit-Hartenberg table, one mapping a joint.

        `convention` is "standard" or "modified", and `angles` is "degrees" or "radians".
        `a` and `d` are in m. `mass` (kg), `com` (m) and `inertia` (kg m²) are in the row's frame.
        The options are those of `from_urdf`.
        """
        return cls.from_urdf(dh.table_to_urdf(joints, convention, angles, name), **options)

    @classmethod
    def bundled(cls, name: str, **options: Any) -> Robot:
        """The "panda", "panda_hand" or "ur5e", with the options of `from_urdf`."""
        path = resource(f"urdf/{BUNDLED[choice(name, BUNDLED, 'robot')]}")
        return cls.from_urdf(path, **options)

    @classmethod
    def load(cls, name_or_file: PathLike, **options: Any) -> Robot:
        """A bundled robot, or a URDF, xacro or DH file, with the options of `from_urdf`."""
        text = str(name_or_file)
        if text in BUNDLED:
            return cls.bundled(text, **options)
        if not (is_text(text) or "." in text or "/" in text or Path(text).exists()):
            raise InputError(f"unknown robot {text!r}; give a file, or one of: {listed(BUNDLED)}")
        return cls.from_urdf(name_or_file, **options)

    @property
    def gravity(self) -> Array:
        """The acceleration of gravity in the base frame (m/s²)."""
        return self.internals.gravity.copy()

    @property
    def actuators(self) -> Actuators:
        return self.internals.tree.actuators

    @property
    def home(self) -> Array:
        """A rest posture: the description's own, or else the middle of each joint's range."""
        lower, upper = self.limits.lower, self.limits.upper
        bounded = np.isfinite(upper - lower)
        middle = (np.where(bounded, lower, 0) + np.where(bounded, upper, 0)) / 2
        given = self.internals.description.home
        home = [given.get(name, x) for name, x in zip(self.joint_names, middle, strict=True)]
        return np.clip(home, lower, upper)

    @property
    def payload(self) -> Inertial | None:
        """What `set_payload` was last given, as `.mass`, `.com` and `.inertia`."""
        return self.internals.payload and self.internals.payload[1]

    def set_payload(
        self,
        mass: float,
        com: ArrayLike = (0, 0, 0),
        inertia: ArrayLike | None = None,
        *,
        frame: str | None = None,
    ) -> None:
        """Replace the payload, for everything that uses this robot. A mass of 0 removes it.

        `mass` is in kg. `com` (3,) in m and `inertia` (3x3 about the centre of mass, kg m²) are in
        the link `frame`.
        """
        link = self.tip if frame is None else frame
        self.internals.tree.frame(link)
        payload = checked_inertial(mass, com, inertia, "the payload's")
        self.internals.tree.set_payload(link, payload)
        self.internals.payload = (link, payload) if payload.mass else None

    def copy(self) -> Robot:
        """An independent robot, whose payload can differ."""
        return self.with_urdf(self.urdf)

    def with_urdf(self, urdf: str) -> Robot:
        """A robot with this one's options and payload, and another description."""
        own = self.internals
        return rebuild(urdf, own.source, own.options, own.payload)

    def with_actuators(self, actuators: Actuators) -> Robot:
        """A copy with other rotor inertias and friction, which its `urdf` carries too."""
        return self.with_urdf(editing.edit_urdf(self.urdf, actuators=by_joint(actuators)))

    def _with_tool(self, X_tip_tool: Array) -> Robot:
        if TOOL_LINK in self.link_names:
            raise InputError(f"the description has a link {TOOL_LINK} already; use it as the tip")
        urdf = editing.add_fixed_link(self.urdf, TOOL_LINK, self.tip, X_tip_tool)
        options = replace(self.internals.options, tips=(TOOL_LINK, *self.tips[1:]))
        return Robot(urdf, self.internals.source, options)

    def __reduce__(self) -> tuple[Any, ...]:
        own = self.internals
        return rebuild, (self.urdf, own.source, own.options, own.payload)

    def __repr__(self) -> str:
        return (
            f"<Robot {self.name}: {self.dof} joints, {self.base} to {listed(self.tips) or 'all'}>"
        )


def rebuild(
    urdf: str, source: Source, options: LoadOptions, payload: tuple[str, Inertial] | None
) -> Robot:
    robot = Robot(urdf, source, options)
    if payload:
        link, load = payload
        robot.set_payload(load.mass, load.com, load.inertia, frame=link)
    return robot


_rebuild, _Options = rebuild, LoadOptions  # Stored pickles know them by these names.


@lru_cache(maxsize=8)
def _described(urdf: str) -> Description:
    """Reading is half the cost of a copy, and nothing changes a description."""
    return read_urdf(parse(urdf))


def _read_only(values: ArrayLike) -> Array:
    array = np.array(values, float)
    array.flags.writeable = False
    return array
