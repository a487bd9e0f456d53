"""How the commands that talk to a running arm reach it."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from robot_mechanics.standalone.network import stay_on_loopback

if TYPE_CHECKING:
    from robot_mechanics.ros.client import ArmClient


def add_arm_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--namespace", default="", help="ROS namespace of the arm")
    add("--network", action="store_true", help="also reach arms on other machines")
    add("--wait", type=float, default=10.0, metavar="S", help="for the nodes (default: 10 s)")


def connect(args: argparse.Namespace) -> ArmClient:
    """Call ``require_ros`` first."""
    from robot_mechanics.ros.client import ArmClient

    if not args.network:
        stay_on_loopback()
    return ArmClient(args.namespace, timeout=args.wait)
