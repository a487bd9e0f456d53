"""Runs nodes as child processes, as ``ros2 launch`` would, and leaves none of them behind."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from robot_mechanics._latch import Latch
from robot_mechanics.errors import RobotMechanicsError

if TYPE_CHECKING:
    from robot_mechanics.ros.bringup import NodePlan

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
_SECONDS_TO_STOP = 10.0


class NodeError(RobotMechanicsError):
    """A node ended while it was needed."""


class _Child:
    def __init__(self, name: str, command: list[str]) -> None:
        self.name = name
        self.ready = threading.Event()
        self.tail: deque[str] = deque(maxlen=30)
        prctl = ctypes.CDLL(None).prctl
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            # Ctrl-C then reaches only the parent, which ends the children in order.
            start_new_session=True,
            # Should the parent be killed outright, the kernel ends the child.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM)),
        )

    def read(self, on_line: Callable[[str], None]) -> None:
        for line in self.process.stdout or ():
            self.tail.append(line)
            on_line(line)
            if line.endswith("]: ready\n"):
                self.ready.set()

    def end(self, deadline: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(max(deadline - time.monotonic(), 0.0))
        # The group includes what the node started, such as Gazebo's window.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def _command(plan: NodePlan, namespace: str, folder: Path) -> list[str]:
    overrides = folder / f"{plan.name}.yaml"
    tree = {f"/**/{plan.name}": {"ros__parameters": dict(plan.parameters)}}
    overrides.write_text(json.dumps(tree, ensure_ascii=False), encoding="utf-8")
    command = [sys.executable, "-m", plan.module, "--ros-args"]
    for source, target in {"__ns": f"/{namespace.strip('/')}", **plan.remappings}.items():
        command += ["--remap", f"{source}:={target}"]
    for file in (*plan.parameter_files, overrides):
        command += ["--params-file", str(file)]
    return [*command, "--disable-external-lib-logs"]


@contextlib.contextmanager
def running(
    plans: Sequence[NodePlan], namespace: str, on_line: Callable[[str], None]
) -> Iterator[None]:
    """Run the nodes for the length of a ``with`` block, which begins when all are ready.

    ``on_line`` gets their output. If one ends early, the block is interrupted with a NodeError.
    SIGTERM and SIGHUP act like Ctrl-C. For the main thread only.
    """
    children: list[_Child] = []
    failed: list[_Child] = []
    stopping = Latch()

    def interrupt(*_: object) -> None:
        if not stopping.is_set():  # A second Ctrl-C must not cut the clean-up short.
            stopping.set()
            raise KeyboardInterrupt

    def show(line: str) -> None:
        if not stopping.is_set():
            on_line(line)

    def watch(child: _Child) -> None:
        reader = threading.Thread(target=child.read, args=(show,), daemon=True)
        reader.start()
        child.process.wait()
        reader.join(1.0)
        if not stopping.is_set():
            failed.append(child)
            signal.pthread_kill(main_thread, signal.SIGTERM)

    main_thread = threading.get_ident()
    watchers: list[threading.Thread] = []
    previous = {number: signal.signal(number, interrupt) for number in _STOP_SIGNALS}
    with tempfile.TemporaryDirectory(prefix="robot_mechanics-") as folder:
        try:
            for plan in plans:
                children.append(_Child(plan.name, _command(plan, namespace, Path(folder))))
            for child in children:
                watchers.append(threading.Thread(target=watch, args=(child,), daemon=True))
                watchers[-1].start()
            for child in children:
                child.ready.wait()
            yield
        except (KeyboardInterrupt, RobotMechanicsError):
            if not failed:
                raise
            child = failed[0]
            raise NodeError(
                f"the node {child.name} ended with status {child.process.returncode}:\n"
                + "".join(child.tail).rstrip()
            ) from None
        finally:
            stopping.set()
            for child in reversed(children):
                child.process.terminate()
            deadline = time.monotonic() + _SECONDS_TO_STOP
            for child in children:
                child.end(deadline)
            for watcher in filter(threading.Thread.is_alive, watchers):
                watcher.join()
            for number, handler in previous.items():
                signal.signal(number, handler)
