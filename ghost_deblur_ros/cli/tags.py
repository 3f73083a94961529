"""`ghost-deblur tags`."""

import re
from argparse import Namespace

from ghost_deblur_ros.cli.outputs import TAG_SHEETS, refuse_other_kind
from ghost_deblur_ros.core.errors import InputError, listed
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.poses.map_reading import read_tag_map
from ghost_deblur_ros.settings import LARGEST_TAG, SMALLEST_TAG, load_settings
from ghost_deblur_ros.tools.printing.pads import write_pad
from ghost_deblur_ros.tools.printing.sheets import write_sheets


def run(options: Namespace) -> None:
    if options.out.suffix.lower() != ".pdf":
        raise InputError(f"--out must end in .pdf, not {options.out}")
    refuse_other_kind(options.out, TAG_SHEETS)
    if bool(options.ids) == bool(options.map) or (options.bundle and not options.map):
        raise InputError("give either IDS or --map, with or without --bundle")
    print(f"{options.out}: {_pad(options) if options.map else _sheets(options)}; print at 100%")


def _sheets(options: Namespace) -> str:
    if not SMALLEST_TAG <= (options.tag_size or 0) <= LARGEST_TAG:
        raise InputError(f"--tag-size is in metres, from {SMALLEST_TAG} to {LARGEST_TAG:g}")
    ids = _ids(options.ids)
    pages = write_sheets(options.out, family(options.family or "tag36h11"), ids, options.tag_size, options.paper)
    return f"{len(ids)} tags on {pages} pages"


def _pad(options: Namespace) -> str:
    given = {"family": options.family, "tag_size": options.tag_size}
    tag_map = read_tag_map(options.map, load_settings(None, {name: value for name, value in given.items() if value}))
    bodies = tag_map.bundles or {options.map.stem: tag_map.world}
    name = options.bundle or (next(iter(bodies)) if len(bodies) == 1 else "")
    if not bodies.get(name):
        raise InputError(
            f"--bundle must name a bundle of {options.map}: {listed(list(tag_map.bundles)) or 'it has none'}"
        )
    tiling = write_pad(options.out, bodies[name], name, options.paper)
    return "{}, {:.2f} x {:.2f} m, on {} x {} pages".format(name, *tiling.extent, tiling.columns, tiling.rows)


def _ids(text: str) -> list[int]:
    ids: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,5})(?:-(\d{1,5}))?\s*", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"IDS must look like 0-11 or 3,5,8, not '{text}'")
        ids += range(int(match[1]), int(match[2] or match[1]) + 1)
    return ids
