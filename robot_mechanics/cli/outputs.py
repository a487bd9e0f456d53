"""The files that a command writes together."""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path

from robot_mechanics import Robot
from robot_mechanics._files import PathLike, write_whole
from robot_mechanics.errors import InputError
from robot_mechanics.model.actuators import file_beside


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
            inputs.append(file_beside(description))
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
