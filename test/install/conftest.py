import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import pytest

from robot_mechanics.standalone.network import own_domain


class Session:
    """Starts commands in an empty folder, and finds every process that descends from them."""

    def __init__(self, folder):
        self.folder, self.mark = folder, uuid.uuid4().hex

    @cached_property
    def coarse(self):
        """The option for a simulator whose rate is not under test."""
        from support.ros import COARSE

        file = self.folder / "coarse.yaml"
        file.write_text(json.dumps({"/**/simulator": {"ros__parameters": COARSE}}))
        return f"--config={file}"

    def start(self, *words):
        return subprocess.Popen(
            [sys.executable, "-m", "robot_mechanics.cli", *words],
            cwd=self.folder,
            env={**os.environ, "TEST_MARK": self.mark},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words):
        process = self.start(*words)
        out, err = process.communicate()
        assert "Traceback" not in err, err
        return process.returncode, out, err

    @contextmanager
    def up(self, *words):
        with own_domain():
            process = self.start("up", *words, self.coarse)
            assert "is up" in process.stdout.readline(), process.stderr.read()
            yield process

    def processes(self):
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if self.mark.encode() in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "cmdline").read_text()
        return found


@pytest.fixture
def session(tmp_path):
    session = Session(tmp_path)
    yield session
    leftovers = session.processes()
    for pid in leftovers:
        os.kill(pid, signal.SIGKILL)
    assert not leftovers
