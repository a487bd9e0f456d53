"""The cycle needs nothing of Python, nor of Numba's runtime: it links against libm alone."""

import pytest

from robot_mechanics.realtime.kernels.memory import KERNEL_SYMBOL
from robot_mechanics.realtime.library import _cycle_module, _emit
from robot_mechanics.runtime.kernels.record import LEAST_ROOM
from support.realtime import call, needs_compiler

pytestmark = pytest.mark.once

FROM_LIBC = {"memcpy", "memmove", "memset"}


@needs_compiler
def test_the_cycle_links_without_python_and_calls_no_allocator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = _cycle_module(LEAST_ROOM)
    # Numba keeps each exception that a function can raise as a pickle.
    assert "picklebuf" not in str(module)
    assert (tmp_path / "cycle.o").write_bytes(_emit(module)) > 50_000
    call("cc", "-shared", "-Wl,-z,defs", "cycle.o", "-lm", "-o", "cycle.so")
    assert KERNEL_SYMBOL in call("nm", "--defined-only", "cycle.so")
    needed = {line.split()[-1] for line in call("nm", "-u", "cycle.o").splitlines()}
    libm = call("nm", "-D", call("cc", "-print-file-name=libm.so.6").strip())
    assert needed - FROM_LIBC <= {line.split()[-1].split("@")[0] for line in libm.splitlines()}
