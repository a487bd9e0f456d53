"""The decorators that compile a kernel and its parts with Numba."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.runtime import rtsys

from robot_mechanics._kernels.cache_folder import spare_cache_folder
from robot_mechanics._kernels.parts import PartCompiler
from robot_mechanics._kernels.sources import digest_of_sources

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Everything in fastmath but the promise that no NaN or infinity occurs.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "nsz", "arcp", "reassoc"},
    "error_model": "numpy",
}
_NO_ALLOCATOR = {"_nrt": False}  # Numba has no public option for this.
_NOT_FOR_PYTHON = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_PART = {"pipeline_class": PartCompiler, **_NOT_FOR_PYTHON, **_OPTIONS}


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return _cached(function, nogil=True)


def real_time_kernel(function: _Function) -> _Function:
    """A kernel that cannot allocate. It keeps the GIL, which it might not get back in time."""
    return _cached(function, **_NO_ALLOCATOR)


def _cached(function: _Function, **options: Any) -> _Function:
    compiled = numba.njit(**options, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # None of Numba's own places is writable.
        if (folder := spare_cache_folder()) is None:
            return cast(_Function, compiled)
        numba.config.CACHE_DIR = folder
        compiled.enable_caching()
    # Numba watches only a kernel's own file, and would keep old code for what it takes from others.
    compiled._cache._cache_file._source_stamp = digest_of_sources(Path(inspect.getfile(function)))
    compiled._cache.load_overload = partial(_load, compiled._cache)
    return cast(_Function, compiled)


def _load(cache: Any, signature: Any, context: Any) -> Any:
    """Numba would first import all of its compiler, and SciPy. Finished code needs neither."""
    rtsys.initialize(context)
    return cache._load_overload(signature, context)


def inline(function: _Function) -> _Function:
    """A part of a kernel, inlined so that loops over it can be vectorised. Not for Python."""
    compile_part = numba.njit(forceinline=True, **_PART)
    return cast(_Function, compile_part(function))


def routine(function: _Function) -> _Function:
    """A part of a kernel that is too large to inline. Not for Python."""
    compile_part = numba.njit(**_PART)
    return cast(_Function, compile_part(function))


def lean(function: _Function) -> _Function:
    """A routine that cannot allocate, and so need not count references to its arrays."""
    # Numba would otherwise pass an inlined caller's `forceinline` on to all that it calls.
    compile_part = numba.njit(forceinline=False, **_NO_ALLOCATOR, **_PART)
    return cast(_Function, compile_part(function))


def freestanding(
    function: Callable[..., Any], signature: Any = None, *, for_python: bool = False
) -> Any:
    """Code for the exported library: no allocator, and no fastmath. A signature compiles it now."""
    wrappers = {} if for_python else _NOT_FOR_PYTHON
    return numba.njit(signature, error_model="numpy", **_NO_ALLOCATOR, **wrappers)(function)


def merged(function: _Function) -> _Function:
    """A part that is pasted into its one caller, so that all it calls is optimised once less."""
    return cast(_Function, numba.njit(inline="always")(function))


@inline
def is_finite(x: float) -> bool:
    """Numba's own tests x - x, which reassociation can fold to 0 when x is a sum."""
    return abs(x) < math.inf
