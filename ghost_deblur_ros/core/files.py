"""Where files lie, and writing outputs atomically."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ghost_deblur_ros.core.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
WEIGHTS = PACKAGE / "weights"


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yields a path at which to write a file or folder; it becomes `target` only if the block succeeds."""
    target = target.resolve()
    new_folders = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        yield scratch / target.name
        os.replace(scratch / target.name, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # they are empty only after a failure
            for folder in new_folders:
                folder.rmdir()


def shipped_config(name: str) -> Path:
    """A file of `config/`: in the checkout, or in the `share` folder of the prefix that holds this package."""
    folders = [PACKAGE.parent / "config", *(prefix / "share" / PACKAGE.name / "config" for prefix in PACKAGE.parents)]
    return next((folder / name for folder in folders if (folder / name).exists()), Path(name))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ghost_deblur_ros")


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, "utf-8", "backslashreplace")


def refuse_existing(output: Path) -> None:
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output} already exists; choose a new name")
