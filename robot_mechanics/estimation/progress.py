"""How long computations tell their caller where they are."""

from collections.abc import Callable

#: Called with the name of a stage and the share of it that is done, 0 to 1.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """The default, which shows nothing."""
