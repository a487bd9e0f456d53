"""Compiles a part of a kernel only as far as its callers need.

Numba optimises every function together with all that it calls, and makes machine code of that.
A part never runs from that code, as each kernel links its own copy. Leaving the work to the kernel
halves the time to compile. Numba has no public option for it.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedOnly(JITCodeLibrary):  # type: ignore[misc]
    _finalized = False

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        """Numba would write the address of the function's globals into its machine code."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class _Unoptimised(_LinkedOnly):
    def _optimize_final_module(self) -> None:
        pass


class PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, func: Any) -> Any:
        # Loops over an inlined part are vectorised only if that was optimised first.
        kind = _LinkedOnly if self.state.flags.forceinline else _Unoptimised
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
