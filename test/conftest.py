import os
from collections import Counter
from pathlib import Path

import pytest

from ghost_deblur_ros.pipeline import second_look_networks
from ghost_deblur_ros.ros import environment
from ghost_deblur_ros.settings import SecondLookSettings
from ghost_deblur_ros.tools.synthesis.flight import shaky_flight

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Humble always checks the types of a message's fields
os.environ.update(environment.private_loopback())
os.environ.update(environment.defaults(os.environ))

REAL_DATA = Path(os.environ.get("GHOST_DEBLUR_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip(f"the public test pictures are not at {REAL_DATA}; set GHOST_DEBLUR_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def networks():
    return second_look_networks(SecondLookSettings())


@pytest.fixture
def crops():
    """Those that each network has been given."""
    return Counter()


@pytest.fixture(scope="session")
def flight():
    return shaky_flight(seed=3)


@pytest.fixture(scope="session")
def clip(flight):
    """Twelve frames with their true poses, from calm to shaken."""
    return list(flight.frames(12, rate=5))
