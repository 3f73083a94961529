"""Copies what is whole of a ROS 2 bag that a power loss cut short. The bag itself is left as it is."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import zstandard
from mcap import records, stream_reader, writer

from ghost_deblur_ros.io.pictures import in_natural_order

MCAP_MAGIC = b"\x89MCAP0\r\n"
SQLITE_MAGIC = b"SQLite format 3\0"


def storage_files(path: Path) -> list[Path]:
    """Those in a bag's folder. Where compressing one was cut short, the original is still there, and is taken."""
    if not path.is_dir():
        return [path]
    files = {file for file in path.glob("[!.]*") if file.name.removesuffix(".zstd").endswith((".mcap", ".db3"))}
    return in_natural_order(files - {file.with_name(f"{file.name}.zstd") for file in files})


def unpacked(file: Path, scratch: Path) -> Path:
    if file.suffix != ".zstd":
        return file
    with file.open("rb") as packed, (scratch / file.stem).open("wb") as copy:
        zstandard.ZstdDecompressor().copy_stream(packed, copy)
    return scratch / file.stem


def salvaged(file: Path, scratch: Path) -> Path | None:
    """The file itself if it is whole; else a readable copy, or None if no message is left."""
    if not _is_cut(file):
        return file
    copy = scratch / f"whole-{file.name}"
    return copy if (_copy_mcap if file.suffix == ".mcap" else _copy_sqlite)(file, copy) else None


def _is_cut(file: Path) -> bool:
    size = file.stat().st_size
    with file.open("rb") as stream:
        header = stream.read(32)
        stream.seek(max(size - len(MCAP_MAGIC), 0))
        if header.startswith(MCAP_MAGIC):
            return stream.read() != MCAP_MAGIC
    if header.startswith(SQLITE_MAGIC):
        page_size = int.from_bytes(header[16:18], "big")
        pages = int.from_bytes(header[28:], "big")
        log = Path(f"{file}-wal")
        return size < page_size * pages or (log.is_file() and log.stat().st_size > 0)
    return size == 0


def _copy_mcap(file: Path, copy: Path) -> int:
    schemas = {0: 0}
    channels = {}
    count = 0
    with file.open("rb") as source, copy.open("wb") as target:
        output = writer.Writer(target)
        items = stream_reader.StreamReader(source, validate_crcs=True).records
        output.start("ros2")
        while True:
            try:
                item = next(items)
            except Exception:  # the cut, which looks different wherever it falls
                break
            if isinstance(item, records.Schema) and item.id not in schemas:
                schemas[item.id] = output.register_schema(item.name, item.encoding, item.data)
            elif isinstance(item, records.Channel) and item.id not in channels:
                schema = schemas[item.schema_id]
                channels[item.id] = output.register_channel(item.topic, item.message_encoding, schema, item.metadata)
            elif isinstance(item, records.Message):
                output.add_message(
                    channels[item.channel_id], item.log_time, item.data, item.publish_time, item.sequence
                )
                count += 1
            elif isinstance(item, records.Attachment):
                output.add_attachment(item.create_time, item.log_time, item.name, item.media_type, item.data)
        output.finish()
    return count


def _copy_sqlite(file: Path, copy: Path) -> int:
    damaged = copy.with_suffix(".damaged")  # opening it replays its write-ahead log, which must not touch the bag
    for ending in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{file}{ending}", f"{damaged}{ending}")
    with closing(sqlite3.connect(damaged)) as source, closing(sqlite3.connect(copy)) as target:
        source.execute("PRAGMA writable_schema = ON")  # makes SQLite read a file that is shorter than it says
        tables = dict(source.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall())
        for name in tables.keys() & {"schema", "metadata", "topics", "message_definitions", "messages"}:
            target.execute(tables[name])
            with suppress(sqlite3.DatabaseError):
                for row in source.execute(f"SELECT * FROM {name}"):
                    target.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)
        if "messages" not in tables:
            return 0
        target.execute("CREATE INDEX by_time ON messages (timestamp)")
        target.commit()
        return int(target.execute("SELECT count(*) FROM messages").fetchone()[0])
