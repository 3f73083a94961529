"""Environment variables for a process that is about to start ROS."""

import os
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from ghost_deblur_ros.core.files import shipped_config

# By Fast DDS's major version: the variable that names a profile, and ours. Each rejects the other's.
PROFILES = {
    2: ("FASTRTPS_DEFAULT_PROFILES_FILE", "fastdds_large_images.xml"),
    3: ("FASTDDS_DEFAULT_PROFILES_FILE", "fastdds3_large_images.xml"),
}
JAZZYS_RCLPY = 7  # the last with Fast DDS 2
USERS_OWN_TRANSPORT = (*(variable for variable, _ in PROFILES.values()), "FASTDDS_BUILTIN_TRANSPORTS")
USERS_OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
PRIVATE_DOMAINS = range(40, 100)


def fast_dds_version() -> int:
    """By rclpy's, since pip's wheels set no ROS_DISTRO."""
    versions = [int(each.version.partition(".")[0]) for each in metadata.distributions(name="rclpy")]
    return 3 if versions and versions[0] > JAZZYS_RCLPY else 2


def defaults(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to the environment. Nothing that the user has set is overridden."""
    added = {"AMENT_PREFIX_PATH": sys.prefix}  # ROS's pip wheels do not set it
    has_own = any(environment.get(name) for name in USERS_OWN_TRANSPORT) or any(
        Path(name).exists() for name in USERS_OWN_FILES
    )
    # Humble confines only its own UDP transport to loopback, so the profile's would reach the network.
    confined = environment.get("ROS_LOCALHOST_ONLY") == "1"
    variable, file = PROFILES[fast_dds_version()]
    if not (has_own or confined) and (profile := shipped_config(file)).is_file():
        added[variable] = str(profile)
    return {name: value for name, value in added.items() if name not in environment}


def private_loopback() -> dict[str, str]:
    """Keeps a demo or a test off the network, and away from other ROS programs on this machine."""
    confinement = {"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}
    return confinement | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_DOMAIN_ID": str(PRIVATE_DOMAINS[os.getpid() % len(PRIVATE_DOMAINS)]),
    }
