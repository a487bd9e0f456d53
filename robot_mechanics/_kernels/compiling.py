"""The decorators that compile a kernel and its parts with Numba."""

import hashlib
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Everything in fastmath but the promise that no NaN or infinity occurs.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "nsz", "arcp", "reassoc"},
    "error_model": "numpy",
}


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    # Numba watches only a kernel's own file, and would keep old code for what it calls in others.
    compiled._cache._cache_file._source_stamp = _digest_of_kernels()
    return cast(_Function, compiled)


@cache
def _digest_of_kernels() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name.endswith("kernels") or b"_kernels.compiling import" in source:
            digest.update(source)
    return digest.hexdigest()


def inline(function: _Function) -> _Function:
    """A part of a kernel, inlined so that loops over it can be vectorised. Not for Python."""
    compile_part = numba.njit(
        forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
    return cast(_Function, compile_part(function))


def routine(function: _Function) -> _Function:
    """A part of a kernel that is too large to inline. Not for Python."""
    compile_part = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
    return cast(_Function, compile_part(function))


def merged(function: _Function) -> _Function:
    """A part that is pasted into its one caller, so that all it calls is optimised once less."""
    return cast(_Function, numba.njit(inline="always")(function))


@inline
def is_finite(x: float) -> bool:
    """Numba's own tests x - x, which reassociation can fold to 0 when x is a sum."""
    return abs(x) < math.inf
