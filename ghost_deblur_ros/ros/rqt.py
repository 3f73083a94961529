"""Opens rqt on the pipeline of this namespace."""

import os
import time
from pathlib import Path

import rclpy

from ghost_deblur_ros.core.files import cache_folder, shipped_config, write_text
from ghost_deblur_ros.core.topics import DEFAULT_NAMESPACE


def open_rqt() -> None:
    """rqt_plot forgets topics that do not exist when it opens, so this waits for the gate."""
    node = rclpy.create_node("rqt_opener", namespace=DEFAULT_NAMESPACE)
    perspective = _perspective(node.get_namespace())
    while not node.count_publishers(node.resolve_topic_name("threshold")):
        time.sleep(0.1)
    node.destroy_node()
    rclpy.shutdown()
    os.execvp("rqt", ["rqt", "--perspective-file", str(perspective)])


def _perspective(namespace: str) -> Path:
    """rqt stores topics by their full names, so another namespace needs a copy."""
    shipped = shipped_config("pipeline.perspective")
    if namespace == f"/{DEFAULT_NAMESPACE}":
        return shipped
    copy = cache_folder() / f"pipeline{namespace.replace('/', '_')}.perspective"
    write_text(copy, shipped.read_text().replace(f"/{DEFAULT_NAMESPACE}/", f"{namespace.rstrip('/')}/"))
    return copy
