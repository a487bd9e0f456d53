"""Expands xacro in a process of its own, which can be stopped when a file never ends.

This module stands outside `model` so that the process starts without loading Pinocchio.
"""

import json
import resource
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.dom import expatbuilder

from robot_mechanics._packages import find_package
from robot_mechanics.errors import DescriptionError

MAX_CPU_SECONDS = 4
MAX_WALL_SECONDS = 30
MAX_MEMORY = 2**30


def expand(
    text: str,
    path: Path | None,
    arguments: Mapping[str, str],
    package_paths: Sequence[Path],
    max_bytes: int,
) -> bytes:
    """The URDF that `text` expands to. Includes are looked up beside `path`."""
    job = {
        "text": text,
        "path": path and str(path),
        "arguments": arguments,
        "package_paths": [str(folder) for folder in package_paths],
        "max_bytes": max_bytes,
    }
    start = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _main; _main()"
    endless = "xacro was stopped after {} s; look for macros or expressions that never end"
    try:
        done = subprocess.run(
            [sys.executable, "-X", "utf8", "-c", start],
            input=json.dumps(job).encode(),
            capture_output=True,
            timeout=MAX_WALL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise DescriptionError(endless.format(MAX_WALL_SECONDS)) from None
    if done.returncode == -signal.SIGKILL:
        raise DescriptionError(endless.format(MAX_CPU_SECONDS))
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or ["it crashed"]
        raise DescriptionError(f"xacro: {lines[-1]}")
    return done.stdout


class _Arguments(dict[str, str]):
    """Notes the names that the file declares or reads, as xacro ignores a misspelt one."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    job = json.load(sys.stdin)
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    path = job["path"] and Path(job["path"])

    import xacro
    from xacro import substitution_args

    def find(package: str) -> str:
        folders = [Path(folder) for folder in job["package_paths"]]
        if found := find_package(package, path and path.parent, folders):
            return str(found)
        raise LookupError(
            f"cannot find the package {package}; source its workspace, "
            "or give its folder in package_paths (--package-path)"
        )

    # xacro's own look-up works only inside a sourced ROS installation.
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    xacro.init_stacks(job["path"])
    try:
        document = expatbuilder.parseString(job["text"], namespaces=False)
        arguments = _Arguments(job["arguments"])
        xacro.process_doc(document, mappings=arguments)
        if unused := job["arguments"].keys() - arguments.asked:
            raise LookupError(
                f"the file has no argument {min(unused)}; "
                f"its arguments are: {', '.join(sorted(arguments.asked)) or 'none'}"
            )
        output.write(document.toprettyxml(indent="  ").encode()[: job["max_bytes"] + 1])
    except Exception as error:
        if isinstance(getattr(error, "exc", error), MemoryError):
            sys.exit(f"the expansion needs more than the limit of {MAX_MEMORY >> 20} MiB")
        problem = " ".join(str(error).split())[:500]
        if "maximum recursion depth" in problem:
            problem = "a macro or an include calls itself without end"
        included = f" (in {xacro.filestack[-1]})" if len(xacro.filestack) > 1 else ""
        sys.exit(problem + included)
