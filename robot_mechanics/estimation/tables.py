"""Columns of numbers from CSV files, as loggers and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TextIO

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics.errors import InputError
from robot_mechanics.estimation.progress import Progress, silent

_DELIMITERS = ",;\t|"
_HEADER_LINES = 100
_LONGEST_LINE = 1_000_000
_BLOCK_ROWS = 4096
_MOST_ROWS = 10_000_000
_UNIT = re.compile(r"(.*\S)\s*[(\[]\s*([^\d()\[\]][^()\[\]]*?)\s*[)\]]")


@dataclass(frozen=True)
class Columns:
    """Numbers read from a table, and the line of the file that each row came from."""

    path: Path
    titles: list[str]
    values: Array
    lines: Array

    def where(self, row: int) -> str:
        """A row as the user sees it, for messages."""
        return f"{self.path}, row {int(self.lines[row])}"

    def finite(self, columns: slice = slice(None)) -> Array:
        """Those columns, which must have a finite number in every row."""
        values = self.values[:, columns]
        bad = np.argwhere(~np.isfinite(values))
        if len(bad):
            title = self.titles[columns][bad[0, 1]]
            raise InputError(f"{self.where(bad[0, 0])}: '{title}' is empty, NaN or infinite")
        return values


class Table:
    """A CSV file whose header is the early line with the most names that ``wanted`` accepts.

    ``names`` are the header's cells in lower case, without a unit such as ``[mm]``.
    """

    def __init__(self, path: str | PathLike[str], wanted: Callable[[str], bool]) -> None:
        self.path = Path(path)
        self._header_line, self._delimiter, self.titles = self._find_header(wanted)
        self.names = [_name_and_unit(title)[0] for title in self.titles]

    def find(self, *aliases: str) -> int | None:
        """The column with the first of these names that the header has."""
        for alias in aliases:
            found = [i for i, name in enumerate(self.names) if name == alias.casefold()]
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} columns named '{alias}'")
            if found:
                return found[0]
        return None

    def missing(self, what: str) -> InputError:
        """The error for a column that the header lacks."""
        shown = ", ".join(title[:60] for title in self.titles[:40])
        more = ", ..." if len(self.titles) > 40 else ""
        return InputError(
            f"{self.path} has no column for {what}. "
            f"Its header (row {self._header_line}) has: {shown}{more}"
        )

    def scale(self, column: int, units: dict[str, float], default: str) -> float:
        """The factor to SI of the unit in the column's title, or else of ``default``."""
        unit = _name_and_unit(self.titles[column])[1] or default
        if unit not in units:
            raise InputError(
                f"{self.path}: the unit of '{self.titles[column]}' must be one of "
                f"{', '.join(units)}"
            )
        return units[unit]

    def read(
        self,
        columns: Sequence[int],
        *,
        clocks: int = 0,
        most_rows: int = _MOST_ROWS,
        progress: Progress = silent,
    ) -> Columns:
        """The given columns; an empty cell is NaN.

        Rows with nothing beyond the first ``clocks`` of them are left out: that is how PlotJuggler
        writes the samples of other topics.
        """
        titles = [self.titles[column] for column in columns]
        parser = _NumberParser(self.path, titles)
        size, blocks, lines = self.path.stat().st_size, list[Array](), list[Array]()
        with self._open() as file:
            rows = self._rows(file, columns, clocks)
            while block := list(islice(rows, _BLOCK_ROWS)):
                if len(blocks) * _BLOCK_ROWS + len(block) > most_rows:
                    raise InputError(f"{self.path} has more than the limit of {most_rows:,} rows")
                blocks.append(parser.parse(block))
                lines.append(np.array([line for line, _ in block], dtype=float))
                progress("reading", file.buffer.tell() / size)
        if not blocks:
            raise InputError(f"{self.path} has no data below its header (row {self._header_line})")
        return Columns(self.path, titles, np.concatenate(blocks), np.concatenate(lines))

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                yield file
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        except csv.Error as error:
            raise InputError(f"{self.path} is not a CSV file: {error}") from None

    def _find_header(self, wanted: Callable[[str], bool]) -> tuple[int, str, list[str]]:
        candidates = []
        with self._open() as file:
            for number in range(1, _HEADER_LINES + 1):
                line = file.readline(_LONGEST_LINE)
                if "\0" in line:
                    raise InputError(f"{self.path} is not UTF-8 text: save it as CSV in UTF-8")
                for delimiter in _DELIMITERS if line.strip() else "":
                    text = [line.lstrip("# ")]
                    cells = next(csv.reader(text, delimiter=delimiter, skipinitialspace=True), [])
                    titles = [cell.strip() for cell in cells]
                    known = sum(wanted(_name_and_unit(title)[0]) for title in titles)
                    candidates.append((known, sum(map(bool, titles)), -number, delimiter, titles))
        if not candidates:
            raise InputError(f"{self.path} is empty")
        _, _, number, delimiter, titles = max(candidates)
        return -number, delimiter, titles

    def _rows(
        self, file: TextIO, columns: Sequence[int], clocks: int
    ) -> Iterator[tuple[int, list[str]]]:
        body = islice(file, self._header_line, None)
        reader = csv.reader(body, delimiter=self._delimiter, skipinitialspace=True)
        width, needed = len(self.titles), max(columns) + 1
        for row in reader:
            line = self._header_line + reader.line_num
            if not "".join(row).strip() or _is_comment(row):
                continue
            if len(row) < needed or "".join(row[width:]).strip():
                cause = "Is it cut short?"
                if len(row) > width:
                    cause = "Decimal commas need semicolons between the cells."
                raise InputError(
                    f"{self.path}, row {line}: {len(row)} cells, "
                    f"but the header has {width}. {cause}"
                )
            cells = [row[column] for column in columns]
            if "".join(cells[clocks:]).strip():
                yield line, cells


class _NumberParser:
    """Takes decimal points or decimal commas, but not both: then one groups thousands."""

    def __init__(self, path: Path, titles: list[str]) -> None:
        self._path, self._titles = path, titles
        self._examples: dict[str, str] = {}

    def parse(self, block: list[tuple[int, list[str]]]) -> Array:
        values = np.empty((len(block), len(self._titles)))
        for i, (line, cells) in enumerate(block):
            self._note_marks(line, cells)
            try:
                values[i] = list(map(float, cells))
            except ValueError:
                values[i] = [self._number(line, *pair) for pair in zip(self._titles, cells)]
        return values

    def _note_marks(self, line: int, cells: list[str]) -> None:
        text = "".join(cells)
        for mark in ".,":
            if mark not in self._examples and mark in text:
                cell = next(cell for cell in cells if mark in cell)
                self._examples[mark] = f"'{cell[:40]}' in row {line}"
        if len(self._examples) == 2:
            raise InputError(
                f"{self._path} mixes points and commas in its numbers: "
                f"{' and '.join(self._examples.values())}. Save it without thousands separators"
            )

    def _number(self, line: int, title: str, cell: str) -> float:
        try:
            return float(cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-") or "nan")
        except ValueError:
            raise InputError(
                f"{self._path}, row {line}: '{title}' is '{cell[:40]}', which is not a number"
            ) from None


def _is_comment(row: list[str]) -> bool:
    """A spreadsheet's errors, such as #REF!, begin alike, but have data beside them."""
    is_error = re.fullmatch(r"#[^\s\d.+-]\S*", row[0]) and re.search(r"\d", "".join(row[1:]))
    return row[0].startswith("#") and not is_error


def without_unit(title: str) -> str:
    return _split_unit(title)[0]


def _name_and_unit(title: str) -> tuple[str, str]:
    return _split_unit(title.casefold())


def _split_unit(title: str) -> tuple[str, str]:
    text = " ".join(title.split())
    match = _UNIT.fullmatch(text) if len(text) < 500 else None
    return (match[1], match[2]) if match else (text, "")
