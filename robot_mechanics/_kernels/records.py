"""Laying out the structured arrays that kernels take as their one argument."""

from typing import Any


def fields(kind: Any, shape: tuple[int, ...], names: str) -> list[tuple[Any, ...]]:
    return [(name, kind, shape) for name in names.split()]
