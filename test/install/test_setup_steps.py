"""Set-up steps, and what ./run says when it cannot go on."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from robot_mechanics._steps import SetupError, call, once
from robot_mechanics.errors import MissingDependencyError
from robot_mechanics.standalone import environment
from robot_mechanics.standalone.network import own_domain, stay_on_loopback

pytestmark = pytest.mark.once

ROOT = Path(__file__).resolve().parents[2]


def test_a_step_runs_once_for_each_key_however_many_ask(tmp_path):
    runs = []

    def ask(key):
        once(tmp_path / "stamp", key, "a test", lambda: (time.sleep(0.05), runs.append(key)))
        assert key in runs

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(ask, ["old"] * 6))
        list(pool.map(ask, ["new"] * 6))
    assert runs == ["old", "new"]


def test_a_stamp_may_vanish_while_another_asker_reads_it(tmp_path):
    runs, keys = [], [str(number) for number in range(500)]

    def ask(key):
        once(tmp_path / "stamp", key, "a test", lambda: runs.append(key))

    with ThreadPoolExecutor(6) as pool:
        for key in keys:
            list(pool.map(ask, [key] * 6))
    assert runs == keys


def test_a_failed_step_shows_its_output_and_voids_the_earlier_one(tmp_path):
    runs = []
    once(tmp_path / "stamp", "old", "a test", lambda: runs.append("first"))
    with pytest.raises(SetupError, match=r"status 3:\nthe cause"):
        failing = ["sh", "-c", "echo the cause >&2; exit 3"]
        once(tmp_path / "stamp", "new", "a test", lambda: call(failing))
    once(tmp_path / "stamp", "old", "a test", lambda: runs.append("again"))
    assert runs == ["first", "again"]


def test_set_up_runs_on_a_python_with_no_packages():
    command = [sys.executable, "-S", "-m", "robot_mechanics.standalone", "help"]
    assert "setup [--gazebo]" in subprocess.check_output(command, cwd=ROOT, text=True)


@pytest.mark.parametrize("words", [["dance"], ["exec"], ["setup", "--gazeebo"]])
def test_a_wrong_command_gets_the_usage(words):
    result = subprocess.run([ROOT / "run", *words], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith("usage: ./run")


def test_a_missing_python_is_named():
    variables = {**os.environ, "PYTHON": "no-such-python"}
    result = subprocess.run([ROOT / "run", "demo"], capture_output=True, text=True, env=variables)
    assert result.returncode == 1
    assert "Python 3.10 or newer" in result.stderr


def test_gazebo_without_conda_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "STATE", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("ROS_DISTRO", raising=False)
    with pytest.raises(MissingDependencyError, match="micromamba, mamba or conda"):
        environment.prepare(gazebo=True)


def test_own_domains_differ_from_each_other_and_from_the_users(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "215")
    with own_domain() as first:
        assert os.environ["ROS_DOMAIN_ID"] == str(first)
        monkeypatch.setenv("ROS_DOMAIN_ID", "215")
        with own_domain() as second:
            assert len({215, first, second}) == 3
    assert os.environ["ROS_DOMAIN_ID"] == "215"


def test_loopback_overrides_the_shells_discovery_settings(monkeypatch):
    shell = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": "localhost"}
    monkeypatch.setattr(os, "environ", shell)
    stay_on_loopback()
    assert shell["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert "ROS_STATIC_PEERS" not in shell
