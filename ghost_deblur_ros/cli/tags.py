"""`ghost-deblur tags`."""

import re
from argparse import Namespace

from ghost_deblur_ros.cli.outputs import TAG_SHEETS, refuse_other_kind
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.settings import LARGEST_TAG, SMALLEST_TAG
from ghost_deblur_ros.tools.printing import write_sheets


def run(options: Namespace) -> None:
    if not SMALLEST_TAG <= options.tag_size <= LARGEST_TAG:
        raise InputError(f"--tag-size is in metres, from {SMALLEST_TAG} to {LARGEST_TAG:g}")
    if options.out.suffix.lower() != ".pdf":
        raise InputError(f"--out must end in .pdf, not {options.out}")
    refuse_other_kind(options.out, TAG_SHEETS)
    ids = _ids(options.ids)
    pages = write_sheets(options.out, family(options.family), ids, options.tag_size, options.paper)
    print(f"{options.out}: {len(ids)} tags on {pages} pages; print at 100%")


def _ids(text: str) -> list[int]:
    ids: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,5})(?:-(\d{1,5}))?\s*", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"IDS must look like 0-11 or 3,5,8, not '{text}'")
        ids += range(int(match[1]), int(match[2] or match[1]) + 1)
    return ids
