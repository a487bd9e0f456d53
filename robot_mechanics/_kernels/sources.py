"""Which files a kernel can take code and constants from: all that its own imports lead to."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Parsing every file would add a third of a second to each start. Ruff bans relative imports.
_IMPORT = re.compile(
    rf"^ *(?:from|import) {_PACKAGE.name}\b([\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE
)


@cache
def digest_of_sources(path: Path) -> str:
    """Changes with the file, and with any of the package's files that it imports, however far."""
    found, unread = {path}, [path]
    while unread:
        new = _read(unread.pop())[1] - found
        found |= new
        unread += new
    return hashlib.sha256(b"".join(sorted(_read(each)[0] for each in found))).hexdigest()


@cache
def _read(path: Path) -> tuple[bytes, frozenset[Path]]:
    source = path.read_bytes()
    return hashlib.sha256(source).digest(), frozenset(_imported(source.decode()))


def _imported(source: str) -> Iterator[Path]:
    for module, names in _IMPORT.findall(source):
        place = _PACKAGE.joinpath(*module.split("."))
        for each in (place, *(place / name for name in re.findall(r"\w+", names))):
            yield from filter(Path.is_file, (each.with_suffix(".py"), each / "__init__.py"))
            if not place.is_dir():
                break
