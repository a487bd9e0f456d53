"""Options and output that several commands share."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from robot_mechanics import Robot


def add_robot_options(parser: argparse.ArgumentParser, *, default: str | None = "panda") -> None:
    """Add ``--robot``, ``--tip`` and ``--base``. Without a default, ``--robot`` is required."""
    parser.add_argument(
        "--robot",
        default=default,
        required=default is None,
        metavar="NAME_OR_FILE",
        help="panda, ur5e, or a description file" + (f" (default: {default})" if default else ""),
    )
    parser.add_argument(
        "--tip",
        action="append",
        metavar="LINK",
        help="the link that carries the tool; repeat it for several",
    )
    parser.add_argument("--base", metavar="LINK", help="the link that stands still (default: root)")


def load_robot(args: argparse.Namespace) -> Robot:
    """The robot that the options of ``add_robot_options`` name."""
    from robot_mechanics import Robot

    options: dict[str, Any] = {}
    if args.tip:
        options["tip"] = args.tip[0] if len(args.tip) == 1 else args.tip
    if args.base:
        options["base"] = args.base
    return Robot.load(args.robot, **options)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--json``."""
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object on standard output"
    )


def print_json(result: Mapping[str, Any]) -> None:
    """Print one object of strict JSON. Arrays become lists; NaN and infinities become null."""
    print(json.dumps(_plain(result), allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, Path) else value


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, the first to the left and the others to the right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for label, *cells in lines
    )
