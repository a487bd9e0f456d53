"""What the commands that read measurements share: units, progress, warnings and outputs."""

from __future__ import annotations

import argparse
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from robot_mechanics import Robot
from robot_mechanics._files import PathLike, write_whole
from robot_mechanics.errors import InputError
from robot_mechanics.estimation.progress import Progress

_UNITS = {
    "angle": ("rad", "deg"),
    "prismatic": ("m", "cm", "mm"),
    "length": ("m", "cm", "mm"),
    "time": ("s", "ms", "us", "ns"),
}
_QUIET_SECONDS = 2.0


def add_unit_options(parser: argparse.ArgumentParser, *kinds: str) -> None:
    group = parser.add_argument_group("units of columns whose titles name none")
    for kind in kinds:
        known = _UNITS[kind]
        group.add_argument(
            f"--{kind}-unit", choices=known, default=known[0], help=f"default: {known[0]}"
        )


@contextmanager
def progress_lines() -> Iterator[Progress]:
    """Progress on standard error. Python's warnings are muted: commands print the result's."""
    last = time.monotonic()

    def show(stage: str, done: float) -> None:
        nonlocal last
        if time.monotonic() - last > _QUIET_SECONDS:
            last = time.monotonic()
            print(f"{stage}: {done:.0%}" if done > 0.0 else stage, file=sys.stderr, flush=True)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield show


def print_warnings(doubts: Iterable[str]) -> None:
    for doubt in doubts:
        print(f"Warning: {doubt}", file=sys.stderr)


class Outputs:
    """The files that a command will write, checked before the work begins.

    ``endings`` name the files beside ``--output``; the first is that file's own.
    """

    def __init__(
        self, args: argparse.Namespace, robot: Robot, data: Path | None, **endings: str
    ) -> None:
        own = next(iter(endings.values()))
        if args.output.suffix.lower() != own:
            raise InputError(f"--output must name a {own} file, not {args.output}")
        self.paths = {kind: args.output.with_suffix(ending) for kind, ending in endings.items()}
        self.paths[next(iter(endings))] = args.output
        description = robot._source.path
        inputs: list[PathLike | None] = [data, description, args.actuators]
        if description and not args.actuators:
            stem = description.stem.removesuffix(".urdf")
            inputs.append(description.with_name(f"{stem}.actuators.yaml"))
        sources = [Path(source).expanduser() for source in inputs if source]
        for path in self.paths.values():
            target = path.expanduser()
            if target.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            if target.exists() and any(x.exists() and target.samefile(x) for x in sources):
                raise InputError(f"{path} is an input; choose another name for the output")

    def write(self, contents: Mapping[str, str]) -> None:
        """All of the files or none: a URDF must not be left beside another fit's actuators."""
        targets = {kind: self.paths[kind].expanduser().resolve() for kind in contents}
        drafts = {kind: x.with_name(f".{x.name}.{os.getpid()}") for kind, x in targets.items()}
        try:
            for kind, content in contents.items():
                write_whole(drafts[kind], content)
            for kind, draft in drafts.items():
                draft.replace(targets[kind])
        finally:
            for draft in filter(os.path.exists, drafts.values()):
                draft.unlink()

    def __str__(self) -> str:
        return ", ".join(map(str, self.paths.values()))
