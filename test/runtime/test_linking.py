"""The cycle needs nothing of Python, nor of Numba's runtime: it links against libm alone."""

import shutil
import subprocess
import sys

import pytest

# A cached function has no code to emit, so this process compiles into a cache of its own.
EMIT = """
import sys
import llvmlite.binding as llvm
import numpy as np
from robot_mechanics.runtime.kernels.entry import SAMPLE, run
from robot_mechanics.runtime.kernels.record import LEAST_ROOM, layout

run(np.zeros(1, layout(LEAST_ROOM)), np.zeros((1, 2, 1)), SAMPLE, 0.0)
(signature,) = run.signatures
entry = run.overloads[signature].fndesc.llvm_func_name
module = llvm.parse_assembly(run.inspect_llvm(signature))
# Leave out what the kernel itself does not reach, such as the wrapper that Python calls.
for each in (*module.functions, *module.global_variables):
    if not each.is_declaration and each.name != entry:
        each.linkage = "internal"
machine = llvm.Target.from_default_triple().create_target_machine(reloc="pic", codemodel="default")
passes = llvm.create_new_module_pass_manager()
passes.add_global_dead_code_eliminate_pass()
passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
open(sys.argv[1], "wb").write(machine.emit_object(module))
open("cycle.ll", "w").write(str(module))
print(entry)
"""
FROM_LIBC = {"memcpy", "memmove", "memset"}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler to link")
def test_the_cycle_links_without_python_and_calls_no_allocator(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    def call(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "emit.py").write_text(EMIT)
    entry = call(sys.executable, "emit.py", "cycle.o").strip()
    call("cc", "-shared", "-Wl,-z,defs", "cycle.o", "-lm", "-o", "cycle.so")
    assert entry in call("nm", "--defined-only", "cycle.so")
    # Numba keeps each exception that a function can raise as a pickle.
    assert "picklebuf" not in (tmp_path / "cycle.ll").read_text()
    assert (tmp_path / "cycle.o").stat().st_size > 50_000
    needed = {line.split()[-1] for line in call("nm", "-u", "cycle.o").splitlines()}
    libm = call("nm", "-D", call("cc", "-print-file-name=libm.so.6").strip())
    assert needed - FROM_LIBC <= {line.split()[-1].split("@")[0] for line in libm.splitlines()}
