"""Image files and folders of them."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.core.frame import LONGEST_SIDE, Array, check_size, is_mono, to_bgr, to_grey
from ghost_deblur_ros.io.bit_depth import BitDepth

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
EXIF_SUFFIXES = {".jpeg", ".jpg", ".png", ".webp"}
ORIENTATION_TAG = 0x0112
JPEG_QUALITY = 95  # as OpenCV's
SIDECAR_SUFFIXES = {".csv", ".db", ".ini", ".json", ".jsonl", ".md", ".txt", ".xml", ".xmp", ".yaml", ".yml"}


def pictures_in(folder: Path) -> list[Path]:
    """In natural order, 2 before 10. Other files are left out, and so are hidden ones such as macOS's `._*`."""
    return _pictures(folder, "*")


def pictures_under(folder: Path) -> list[Path]:
    """The same at any depth."""
    return _pictures(folder, "**/*")


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    def natural(path: Path) -> list[str | int]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path).lower())]

    return sorted(sorted(paths), key=natural)


def skipped_beside(pictures: Sequence[Path]) -> list[Path]:
    """The files in the same folders that are neither read nor notes about the pictures."""
    files = (file for folder in {picture.parent for picture in pictures} for file in folder.glob("[!.]*"))
    known = SUFFIXES | SIDECAR_SUFFIXES
    return in_natural_order(file for file in files if file.is_file() and file.suffix.lower() not in known)


def _pictures(folder: Path, pattern: str) -> list[Path]:
    def is_hidden(path: Path) -> bool:
        return any(part.startswith(".") for part in path.relative_to(folder).parts)

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    paths = [path for path in folder.glob(pattern) if path.suffix.lower() in SUFFIXES and not is_hidden(path)]
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))})")
    return in_natural_order(paths)


def decode_picture(data: bytes, depth: BitDepth | None = None) -> Array:
    return (depth or BitDepth()).to_bytes(stored_values(data))


def stored_values(data: bytes) -> Array:
    """Of 8 or 16 bits. The size is read from the header first, since a small file can unpack to gigabytes."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = Image.open(io.BytesIO(data)).size
    except Image.DecompressionBombError as error:
        raise InputError(f"the image is too large: the limit is {LONGEST_SIDE} px a side") from error
    except (UnidentifiedImageError, OSError, ValueError) as error:
        raise InputError("the data is not an image in a known format") from error
    check_size(*size)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise InputError("the image's data is damaged or cut short")
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"the image holds {image.dtype} values, which have no stated white; save it with 8 or 16 bits")
    return image


def read_picture(path: Path) -> Array:
    try:
        return decode_picture(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_picture(path: Path, image: Array, original: Path | None = None) -> None:
    """Keeps the original's EXIF, since a survey photo is of little use without its time, position and lens."""
    suffix = path.suffix.lower()
    image = to_grey(image) if suffix == ".pgm" else to_bgr(image) if suffix == ".ppm" else image
    exif = _upright_exif(original) if original and suffix in EXIF_SUFFIXES else None
    with atomic(path) as partial:
        if exif:
            pixels = to_grey(image) if is_mono(image) else image[..., ::-1]
            Image.fromarray(pixels).save(partial, exif=exif, quality=JPEG_QUALITY, lossless=True)
        else:
            partial.write_bytes(cv2.imencode(suffix, image)[1].tobytes())


def _upright_exif(path: Path) -> bytes:
    """Reading has turned the pixels already."""
    with Image.open(path) as picture:
        if "exif" not in picture.info:
            return b""
        exif = picture.getexif()
        exif.pop(ORIENTATION_TAG, None)
        return exif.tobytes()
