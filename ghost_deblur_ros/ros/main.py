"""The executables: one for each node, `pipeline_node` for all in one process, and `core_node` for the light ones."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from ghost_deblur_ros.core.errors import described
from ghost_deblur_ros.ros import environment

CORE = ("marker", "overlay", "gate")  # they share each frame, which only one process can


class _Process:
    """Ctrl-C reaches a launched node twice, and may come while a library loads or a worker hangs."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.nodes = list[Any]()

    def interrupt(self, *_: object) -> None:
        if not self.nodes:
            os._exit(0)  # nothing to tidy yet, and an exception inside an import may not surface as one
        self.stopping.set()

    def spin(self, nodes: list[Any]) -> None:
        from rclpy.executors import SingleThreadedExecutor

        self.nodes = nodes
        executor = SingleThreadedExecutor()
        for node in nodes:
            executor.add_node(node)
        gc.freeze()  # or full collections would walk every imported library, and stall a frame
        while not self.stopping.is_set():
            executor.spin_once(timeout_sec=0.1)
        executor.shutdown(0)

    def close(self) -> None:
        """Destroying the nodes frees their shared memory and tells the others at once."""
        import rclpy

        stopped = [node.stage.worker.stop(timeout=1) for node in self.nodes if hasattr(node, "stage")]
        if all(stopped):
            for node in self.nodes:
                node.destroy_node()
            rclpy.shutdown()


def _run_stages(names: tuple[str, ...], process: _Process) -> None:
    # Not for every executable: OpenCV points Qt at its own plugins, which breaks rqt.
    from ghost_deblur_ros.ros.composition import composed

    process.spin(composed(names))


def _run_drop_in(process: _Process) -> None:
    from ghost_deblur_ros.ros.apriltag_node import AprilTagNode
    from ghost_deblur_ros.ros.composition import composed

    front = AprilTagNode()
    front.stages = composed(("deblur", *CORE), front.remapped("camera_info"), **front.stage_options())
    process.spin([front, *front.stages])


def _run_player(process: _Process) -> None:
    from ghost_deblur_ros.ros.player_node import PlayerNode

    player = PlayerNode(process.stopping)
    process.nodes = [player]
    player.play()


def _run_rqt(process: _Process) -> None:
    from ghost_deblur_ros.ros.rqt import open_rqt

    open_rqt()


def _main(name: str, run: Callable[[_Process], None]) -> NoReturn:
    process = _Process()
    status = 0
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, process.interrupt)
    os.environ.update(environment.defaults(os.environ))
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would spin on the other stages' cores
    try:
        import rclpy

        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        run(process)
        process.close()
    except Exception as error:
        if os.environ.get("GHOST_DEBLUR_TRACEBACK"):
            raise
        cure = "; source your ROS 2 setup, or run `ghost-deblur doctor`" if isinstance(error, ImportError) else ""
        print(f"{name}: {described(error)}{cure}", file=sys.stderr)
        status = 1 if process.nodes else os.EX_CONFIG  # the launch respawns only what got started
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # a worker that hangs in native code would crash the interpreter's own exit


def _executable(name: str, *stages: str) -> Callable[[], NoReturn]:
    return partial(_main, f"{name}_node", partial(_run_stages, stages or (name,)))


pipeline_node = _executable("pipeline", "deblur", "citrus", *CORE)
core_node = _executable("core", *CORE)
gate_node = _executable("gate")
deblur_node = _executable("deblur")
marker_node = _executable("marker")
citrus_node = _executable("citrus")
overlay_node = _executable("overlay")
leaf_node = _executable("leaf")
apriltag_node = partial(_main, "apriltag_node", _run_drop_in)
player_node = partial(_main, "player_node", _run_player)
open_rqt = partial(_main, "rqt", _run_rqt)
