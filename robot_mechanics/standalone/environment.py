"""The Python environment of a checkout, kept in its ``.run`` folder."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import util
from pathlib import Path

from robot_mechanics._steps import call, digest, once
from robot_mechanics.errors import MissingDependencyError

CHECKOUT = Path(__file__).resolve().parents[2]
STATE = CHECKOUT / ".run"

_REQUIREMENTS = CHECKOUT / "requirements"
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_WHEEL_PYTHONS = ("3.10", "3.11", "3.12", "3.13")
_GAZEBO_PACKAGES = ("gz-sim8", "gz-sim8-python", "gz-math7-python", "sdformat14-python")
# The wheels' choice too. With the solver's own, BLIS, small matrices take up to 7 times as long.
_BLAS = "libblas=*=*openblas"
_COMMAND = CHECKOUT / "resource" / "robot-mechanics"


@dataclass(frozen=True)
class Environment:
    """A virtual or conda environment, over a sourced ROS distribution or with ROS wheels in it."""

    name: str
    sourced: bool = False

    @property
    def prefix(self) -> Path:
        return STATE / self.name

    @property
    def python(self) -> Path:
        return self.prefix / "bin" / "python"

    @property
    def variables(self) -> dict[str, str]:
        """What activating a conda environment would tell Gazebo's window."""
        if not (self.prefix / "conda-meta").exists():
            return {}
        return {
            "GEM_HOME": str(self.prefix / "share" / "rubygems"),
            "OGRE_RESOURCE_PATH": str(self.prefix / "lib" / "OGRE"),
            "OGRE2_RESOURCE_PATH": str(self.prefix / "lib" / "OGRE-Next"),
        }

    def stamp(self, step: str) -> Path:
        return STATE / "stamps" / self.name / step

    def install(self, group: str) -> None:
        """Install ``requirements/<group>.txt``, if it changed since it was last installed."""
        pins = _REQUIREMENTS / f"{group}.txt"

        def step() -> None:
            pip = [str(self.python), "-m", "pip", "install", "--no-compile"]
            if self.sourced:
                call([*pip, *self._beside_ros(pins.with_suffix(".in"))])
            else:
                call([*pip, "--no-deps", "-r", pins])

        once(self.stamp(group), digest(pins), f"the {group} packages", step)

    def _beside_ros(self, wanted: Path) -> list[str]:
        """Arguments for pip that add to a ROS installation and replace none of its libraries."""
        lines = (line.partition("#")[0].strip() for line in wanted.read_text().splitlines())
        names = [line for line in lines if line and not line.startswith("-")]
        # ROS's compiled modules were built against its NumPy, and two Pinocchios crash.
        numpy = self.ask("import numpy; print(numpy.__version__)")
        return [*(name for name in names if not name.startswith("pin>")), f"numpy=={numpy}"]

    def ask(self, code: str) -> str:
        """What this environment's Python prints for ``code``; nothing if that fails."""
        result = subprocess.run([self.python, "-c", code], capture_output=True, text=True)
        return "" if result.returncode else result.stdout.strip()


def prepare(*, gazebo: bool = False) -> Environment:
    """Set up whatever is missing, and return the environment that commands run in.

    Once the Gazebo environment exists every command uses it, so that there is only one.
    """
    distribution = os.environ.get("ROS_DISTRO")
    if distribution and util.find_spec("rclpy"):
        environment = Environment(f"{distribution}-{_PYTHON}", sourced=True)
        _create_venv(environment)
        if not environment.stamp("ready").exists():
            _require_ros_modules(environment, distribution)
        if gazebo:
            _require_installed_gazebo(environment)
    else:
        _require_wheel_platform()
        environment = Environment(f"gazebo-{_PYTHON}")
        if gazebo or environment.stamp("ready").exists():
            _create_conda(environment)
        else:
            environment = Environment(f"wheels-{_PYTHON}")
            _create_venv(environment)
        environment.install("ros-jazzy")
    environment.install("runtime")

    def add_command() -> None:
        shutil.copy(_COMMAND, environment.prefix / "bin")

    once(environment.stamp("ready"), digest(_COMMAND), "the robot-mechanics command", add_command)
    return environment


def _require_wheel_platform() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise MissingDependencyError(
            "the ROS 2 wheels exist only for Linux on x86-64. Install ROS 2 Jazzy or Kilted and "
            "source it, or use the library without ROS: pip install ."
        )
    if _PYTHON not in _WHEEL_PYTHONS:
        raise MissingDependencyError(
            f"the ROS 2 wheels exist for Python {', '.join(_WHEEL_PYTHONS)}, and this is "
            f"{_PYTHON}. Choose another with PYTHON=python3.12 ./run ..."
        )


def _create_venv(environment: Environment) -> None:
    def step() -> None:
        if util.find_spec("ensurepip") is None:
            raise MissingDependencyError(
                "this Python cannot make virtual environments. "
                "On Debian or Ubuntu: sudo apt install python3-venv"
            )
        options = ["--system-site-packages"] if environment.sourced else []
        call([sys.executable, "-m", "venv", "--clear", *options, environment.prefix])
        _forget_installations(environment)

    # An environment holds its own path, so a moved checkout needs a new one.
    key = digest(str(environment.prefix))
    once(environment.stamp("created"), key, "a Python environment in .run", step)


def _create_conda(environment: Environment) -> None:
    def step() -> None:
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if conda is None:
            raise MissingDependencyError(
                "Gazebo comes from conda-forge, which needs micromamba, mamba or conda on PATH. "
                "Install one of them, or source a ROS 2 installation that has Gazebo Harmonic"
            )
        shutil.rmtree(environment.prefix, ignore_errors=True)
        _forget_installations(environment)
        create = [conda, "create", "--yes", "--prefix", str(environment.prefix)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        call([*create, *channel, f"python={_PYTHON}", "pip", _BLAS, *_GAZEBO_PACKAGES])

    key = digest(str(environment.prefix), _BLAS, *_GAZEBO_PACKAGES)
    once(environment.stamp("created"), key, "Gazebo Harmonic from conda-forge (3 GB)", step)


def _forget_installations(environment: Environment) -> None:
    for stamp in environment.stamp("lock").parent.iterdir():
        if stamp.name != "lock":
            stamp.unlink()


def _require_ros_modules(environment: Environment, distribution: str) -> None:
    if not environment.ask("import rclpy.node; print('found')"):
        raise MissingDependencyError(
            f"the sourced ROS 2 {distribution} does not work with Python {_PYTHON}. "
            "Choose the Python it was built for: PYTHON=/usr/bin/python3 ./run ..."
        )
    if not environment.ask("import pinocchio; print('found')"):
        raise MissingDependencyError(
            f"the sourced ROS 2 lacks Pinocchio: sudo apt install ros-{distribution}-pinocchio"
        )


def _require_installed_gazebo(environment: Environment) -> None:
    if not any(environment.ask(f"import gz.sim{n}; print('found')") for n in (8, 9)):
        raise MissingDependencyError(
            "the sourced ROS 2 cannot import Gazebo's Python bindings. Install python3-gz-sim8 "
            "(Jazzy) or python3-gz-sim9 (Kilted) from Gazebo's package repository, or run this in "
            "a shell where ROS is not sourced, to get Gazebo from conda-forge"
        )
