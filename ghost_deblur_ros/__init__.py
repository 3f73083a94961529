"""Keeps a moving robot seeing: restores motion-blurred frames and recovers their markers and fruit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ghost_deblur_ros.core.camera import Camera
    from ghost_deblur_ros.core.errors import InputError
    from ghost_deblur_ros.deblur.restorer import Restorer
    from ghost_deblur_ros.pipeline import Pipeline

__all__ = ["Camera", "InputError", "Pipeline", "Restorer"]
_HOMES = {"Camera": "core.camera", "InputError": "core.errors", "Pipeline": "pipeline", "Restorer": "deblur.restorer"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `--help` does not wait for OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
