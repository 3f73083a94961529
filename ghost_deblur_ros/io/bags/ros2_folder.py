"""Writes a ROS 2 bag's folder: one storage file, and the metadata that describes it."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zstandard

from ghost_deblur_ros.io.bags.mcap_file import McapFile, mcap_writer
from ghost_deblur_ros.io.bags.metadata import FILE_NAME, ROOT_KEY, Metadata, as_yaml, bag_information
from ghost_deblur_ros.io.bags.reading import Bag
from ghost_deblur_ros.io.bags.sqlite_file import SqliteFile, sqlite_writer
from ghost_deblur_ros.io.bags.storage import Channel, Record, Write


@contextmanager
def ros2_writer(
    folder: Path, channels: Collection[Channel], original: Bag | None = None, packs_messages: bool = False
) -> Iterator[Write]:
    """In the original's storage and compression, or as plain MCAP. With `packs_messages` they come compressed."""
    storages = original.storages if original else []
    is_sqlite = any(isinstance(each, SqliteFile) for each in storages)
    file = folder / f"{folder.name}.{'db3' if is_sqlite else 'mcap'}"
    packs_file = original is not None and original.files[0].suffix == ".zstd"
    final = file.with_name(f"{file.name}.zstd") if packs_file else file
    mode = "file" if packs_file else "message" if packs_messages else ""
    counts = Counter(dict.fromkeys(channels, 0))
    span: list[int] = []

    def information() -> dict[str, Any]:
        times = min(span, default=0), max(span, default=0)
        return bag_information(final.name, mode, counts, times, original.metadata if original else Metadata())

    folder.mkdir()
    if is_sqlite:
        writer = sqlite_writer(file, channels, lambda: as_yaml(information()))
    else:
        originals = [each for each in storages if isinstance(each, McapFile)]
        writer = mcap_writer(file, channels, lambda: as_yaml(information()), originals)
    with writer as store:

        def write(record: Record) -> None:
            store(record)
            counts[record.channel] += 1
            span[:] = min([record.time_ns, *span]), max([record.time_ns, *span])

        yield write
    if packs_file:
        with file.open("rb") as plain, final.open("wb") as packed:
            zstandard.ZstdCompressor().copy_stream(plain, packed)
        file.unlink()
    (folder / FILE_NAME).write_text(as_yaml({ROOT_KEY: information()}))
