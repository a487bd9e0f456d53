"""Keeps a node off Fast DDS's shared memory.

Its queues have locks that all processes share. One that dies or freezes while it holds such a lock
stalls the others for seconds: the guard, just when it is needed, and the arm's driver.
"""

import os
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

from robot_mechanics._files import resource

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_DISCOVERY_VARIABLES = (
    "FASTDDS_ENVIRONMENT_FILE",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)

SHARED_MEMORY_WARNING = (
    "Fast DDS uses shared memory, so a controller that dies can stall the guard for seconds; "
    "see 'Shared memory' in docs/hardware.md"
)


def avoid_shared_memory() -> None:
    """Choose UDP for this process, unless the user has chosen. Call before ``rclpy.init``."""
    if not get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        return
    if os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4") != "UDPv4":
        return
    # In this range rmw_fastrtps adds shared memory regardless, so a profile sets the range instead.
    if os.environ.get(_RANGE) == "LOCALHOST" and not _configured_by_user():
        profile = resource("config/localhost_udp.xml").resolve(strict=True)
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, str(profile)))
        os.environ[_RANGE] = "SYSTEM_DEFAULT"


def uses_shared_memory(process: int | str = "self") -> bool:
    """Whether the process has a segment of Fast DDS mapped. Only Linux can tell."""
    maps = Path(f"/proc/{process}/maps")
    return maps.exists() and b"/dev/shm/fast" in maps.read_bytes()


def _configured_by_user() -> bool:
    reads_folder = os.environ.get("SKIP_DEFAULT_XML") != "1"
    if reads_folder and any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        return True
    return any(os.environ.get(name) for name in (*_PROFILE_VARIABLES, *_DISCOVERY_VARIABLES))
