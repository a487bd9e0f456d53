"""Pictures drawn with Matplotlib, which is imported only once one is wanted."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from robot_mechanics._checks import choice
from robot_mechanics._files import PathLike, write_whole


@contextmanager
def drawing(image: io.BytesIO, size: tuple[float, float], kind: str = "png") -> Iterator[Any]:
    """A figure of `size` inches to draw in. Leaving the block renders it into `image`."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A dollar sign in a robot's or a joint's name must not start a formula.
    with rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=size, layout="constrained")
        yield figure
        for axes in figure.axes:
            if axes.get_yscale() != "linear":  # whose usual labels are formulas
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_formatter("")
        figure.savefig(image, format=kind, dpi=110)


def picture_kind(path: Path) -> str:
    """The format that the file's ending asks for."""
    return choice(path.suffix.lower(), (".png", ".svg", ".pdf"), f"ending of {path.name},")[1:]


@contextmanager
def drawing_to(
    path: Path, size: tuple[float, float], inputs: Iterable[PathLike] = ()
) -> Iterator[Any]:
    """As `drawing`, into a file that is none of `inputs`."""
    image = io.BytesIO()
    with drawing(image, size, picture_kind(path)) as figure:
        yield figure
    write_whole(path, image.getvalue(), inputs)
