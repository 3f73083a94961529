"""Makes the nodes of one process, and joins their stages."""

from collections.abc import Callable
from typing import Any

from ghost_deblur_ros.ros.calibration import Calibrations
from ghost_deblur_ros.ros.citrus_node import CitrusNode
from ghost_deblur_ros.ros.deblur_node import DeblurNode
from ghost_deblur_ros.ros.gate_node import GateNode
from ghost_deblur_ros.ros.leaf_node import LeafNode
from ghost_deblur_ros.ros.marker_node import MarkerNode
from ghost_deblur_ros.ros.overlay_node import OverlayNode
from ghost_deblur_ros.ros.stage_node import StageNode
from ghost_deblur_ros.streaming.scheduling import prepare_process
from ghost_deblur_ros.streaming.stream import Stream

NODES: dict[str, Callable[..., StageNode[Any]]] = {
    "deblur": DeblurNode,
    "marker": MarkerNode,
    "citrus": CitrusNode,
    "overlay": OverlayNode,
    "gate": GateNode,
    "leaf": LeafNode,
}


def composed(names: tuple[str, ...], preferred_info_topic: str = "", **options: Any) -> list[Any]:
    prepare_process()
    nodes = [NODES[name](**options) for name in names]
    stages = {node.stage.name: node.stage for node in nodes}
    stream = Stream(stages.get("markers"), stages.get("gate"), stages.get("deblur"), stages.get("citrus"))
    calibrations = Calibrations(preferred_info_topic)
    for node in nodes:  # only now, so that the camera is heard once every network is loaded
        node.connect(stream, calibrations)
    return nodes
