"""Environment variables for a process that is about to start ROS."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ghost_deblur_ros.core.files import shipped_config

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
USERS_OWN_TRANSPORT = (PROFILE_VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
USERS_OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
PRIVATE_DOMAINS = range(40, 100)


def defaults(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to the environment. Nothing that the user has set is overridden."""
    added = {"AMENT_PREFIX_PATH": sys.prefix}  # ROS's pip wheels do not set it
    has_own = any(environment.get(name) for name in USERS_OWN_TRANSPORT) or any(
        Path(name).exists() for name in USERS_OWN_FILES
    )
    # Humble confines only its own UDP transport to loopback, so the profile's would reach the network.
    confined = environment.get("ROS_LOCALHOST_ONLY") == "1"
    if not (has_own or confined) and (profile := shipped_config("fastdds_large_images.xml")).is_file():
        added[PROFILE_VARIABLE] = str(profile)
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
