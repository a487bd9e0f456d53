"""Runs ``python -m MODULE`` in a fork of a process that has done the nodes' imports already.

Those take most of a node's start, and the tests start hundreds. A node still loads its own kernels,
and is the first in its process to use ROS. The tests of ``up`` and ``demo`` start new interpreters.
"""

import ctypes
import multiprocessing.forkserver
import os
import runpy
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest.mock import patch

_SEARCH_PATH = os.environ.get("PYTHONPATH", "")


def start_module(module, arguments, log):
    """The process, in a session of its own, with its output in the file ``log``."""
    with log.open("w") as output:
        if os.environ.get("PYTHONPATH", "") == _SEARCH_PATH:
            return _Fork(module, arguments, log)
        command = [sys.executable, "-m", module, *arguments]  # it may import other code
        return subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)


class _Fork:
    """What the tests use of ``subprocess.Popen``."""

    def __init__(self, *job):
        self._process = _context().Process(target=_run, args=(*job, dict(os.environ)))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            try:
                os.kill(self.pid, number)
            except ProcessLookupError:  # the server has reaped it, and is about to say so
                self.wait()

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _context():
    multiprocessing.set_forkserver_preload(["support.preloaded"])
    folders = [str(Path(__file__).parents[1]), _SEARCH_PATH]
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(filter(None, folders))):
        multiprocessing.forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


def _run(module, arguments, log, environment):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    sys.argv[1:] = arguments
    if not hasattr(sys.modules.get(module), "__path__"):
        sys.modules.pop(module, None)  # or runpy warns
    status = 0
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as end:
        status = end.code or 0
    # multiprocessing would skip the interpreter's shutdown, in which a node can still crash.
    ctypes.pythonapi.Py_Exit(status)
