"""Finds the ONNX graph that a checkpoint was compiled to. Its name holds the weights' digest, so none is ever stale."""

import hashlib
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ghost_deblur_ros.core.errors import InputError, last_line
from ghost_deblur_ros.core.files import PACKAGE, WEIGHTS, atomic, cache_folder
from ghost_deblur_ros.deblur.checkpoint import Checkpoint

GRAPH_VERSION = 1  # raise it when the same weights must be compiled anew
DIGEST_LENGTH = 16
MOST_CACHED = 8


def graph_name(checkpoint: Checkpoint) -> str:
    return f"{checkpoint.path.stem}-{_digest(checkpoint)}.onnx"


def stored_graphs(checkpoint: Checkpoint) -> Iterator[Path]:
    """Beside the checkpoint, among the shipped ones, or in the cache. The checkpoint may have been renamed."""
    pattern = f"*-{_digest(checkpoint)}.onnx"
    for folder in (checkpoint.path.parent, WEIGHTS, cache_folder()):
        yield from folder.glob(pattern)


def newly_compiled(checkpoint: Checkpoint) -> bytes:
    """In a process of its own, so that a node never holds torch and the training code."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError(
            f"{checkpoint.path} has no graph beside it, and compiling one needs torch and onnx; "
            "run `ghost-deblur compile` on it where they are installed, and copy the result beside it"
        )
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", PACKAGE.name, "compile", str(checkpoint.path.absolute()), "--out", folder]
        compiler = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True)
        if compiler.returncode:
            cause = last_line(compiler.stderr).removeprefix("ghost-deblur compile: ")
            raise InputError(cause or f"compiling {checkpoint.path} ended with status {compiler.returncode}")
        (file,) = Path(folder).iterdir()
        graph = file.read_bytes()
    with suppress(OSError):  # a read-only system compiles at every start
        _cache(file.name, graph)
    return graph


def _digest(checkpoint: Checkpoint) -> str:
    return hashlib.sha256(checkpoint.path.read_bytes() + bytes([GRAPH_VERSION])).hexdigest()[:DIGEST_LENGTH]


def _cache(name: str, graph: bytes) -> None:
    with atomic(cache_folder() / name) as partial:
        partial.write_bytes(graph)
    newest_first = sorted(cache_folder().glob("*.onnx"), key=lambda file: -file.stat().st_mtime_ns)
    for file in newest_first[MOST_CACHED:]:
        file.unlink()
