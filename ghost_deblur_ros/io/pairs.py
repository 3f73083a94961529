"""Blurred and sharp pictures in pairs, in the layout of GoPro and YorkTag."""

from pathlib import Path

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.pictures import pictures_in, read_picture

BLURRED_FOLDERS = ("blur", "blurred", "blurry")


def blurred_folders(root: Path) -> list[Path]:
    """Those that lie beside a folder named `sharp`, at any depth."""
    beside = (sharp.with_name(name) for sharp in sorted(root.rglob("sharp")) for name in BLURRED_FOLDERS)
    return [folder for folder in beside if folder.is_dir()]


def find_pairs(root: Path) -> list[tuple[Path, Path]]:
    pairs = []
    for folder in blurred_folders(root):
        partners = pictures_in(folder.with_name("sharp"))
        by_name = {path.stem: path for path in partners} | {path.name: path for path in partners}
        for blurred in pictures_in(folder):
            if not (sharp := by_name.get(blurred.name) or by_name.get(blurred.stem)):
                raise InputError(f"{blurred} has no partner in {folder.with_name('sharp')}")
            pairs.append((blurred, sharp))
    if not pairs:
        raise InputError(f"{root} has no `blur` folder beside a `sharp` folder")
    return pairs


def read_pair(blurred_path: Path, sharp_path: Path) -> tuple[Array, Array]:
    blurred = read_picture(blurred_path)
    return blurred, read_partner(blurred, blurred_path, sharp_path)


def read_partner(blurred: Array, blurred_path: Path, sharp_path: Path) -> Array:
    sharp = read_picture(sharp_path)
    if blurred.shape[:2] != sharp.shape[:2]:
        raise InputError(f"{blurred_path} and {sharp_path} must have one size")
    return sharp
