"""A report as one HTML file, with its plots inside. Every text given to it stays text."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

from robot_mechanics._figures import drawing

BEFORE, AFTER, MEASURED = "#d55e00", "#0072b2", "#999999"

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left }
img { max-width: 100%; margin-top: 1rem }
.warning { background: #fff3e0; border-left: 4px solid #d55e00; padding: .5rem .8rem }
"""


class Report:
    """Headings, paragraphs, tables and plots, in the order they are added."""

    def __init__(self, title: str, warnings: Iterable[str] = ()) -> None:
        self._title = escape(title)
        self._parts = [f'<p class="warning">{escape(warning)}</p>' for warning in warnings]

    def section(self, heading: str, text: str) -> None:
        self._parts.append(f"<h2>{escape(heading)}</h2>\n<p>{escape(text)}</p>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [_row("th", header), *(_row("td", row) for row in rows)]
        self._parts.append("<table>\n" + "\n".join(lines) + "\n</table>")

    @contextmanager
    def plot(self, description: str, height: float) -> Iterator[Any]:
        """A Matplotlib figure to draw in, ``height`` inches high."""
        image = io.BytesIO()
        with drawing(image, (11, height)) as figure:
            yield figure
        data = base64.b64encode(image.getvalue()).decode()
        self._parts.append(f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">')

    def html(self) -> str:
        head = f'<meta charset="utf-8">\n<title>{self._title}</title>\n<style>{_STYLE}</style>'
        body = "\n".join([f"<h1>{self._title}</h1>", *self._parts])
        return f'<!doctype html>\n<html lang="en">\n{head}\n{body}\n</html>\n'


def _row(tag: str, cells: Sequence[object]) -> str:
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"
