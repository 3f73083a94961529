"""Printed sheets for training: single markers, boards, and things that only resemble markers.

Payloads are uniformly random and never drawn from a code book, so a network cannot learn to favour a valid id.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.families import Family, family
from ghost_deblur_ros.markers.libapriltag import APRILGRID

TEXELS = 112
PER_CELL = 2  # half cells, since ChArUco margins are not whole ones
LAYOUT_SHARES = {
    "tag36h11": 0.37,
    "tag16h5": 0.21,
    "tag25h9": 0.10,
    "aruco_7x7_50": 0.04,
    APRILGRID: 0.06,  # always as a board, whose tags are drawn more often
    "tagStandard41h12": 0.08,
    "tagStandard52h13": 0.035,
    "tagCustom48h12": 0.035,
    "tagCircle21h7": 0.035,
    "tagCircle49h12": 0.035,
}


@dataclass
class Sheet:
    marker_texels: int
    white: Array = field(default_factory=lambda: np.ones((TEXELS, TEXELS), np.float16))
    paper: Array = field(default_factory=lambda: np.zeros((TEXELS, TEXELS), bool))
    bits: Array = field(default_factory=lambda: np.zeros((TEXELS, TEXELS), np.int16))  # payload cells, numbered from 1
    squares: list[tuple[int, int, int, bool]] = field(default_factory=list)  # left, top, side; whether it is a marker

    def box(self, left: int, top: int, width: int, height: int) -> tuple[slice, slice]:
        """Positions count from the middle of the sheet."""
        left, top = left + TEXELS // 2, top + TEXELS // 2
        return slice(max(top, 1), min(top + height, TEXELS - 1)), slice(max(left, 1), min(left + width, TEXELS - 1))

    def note(self, left: int, top: int, side: int, is_marker: bool) -> None:
        self.squares.append((left + TEXELS // 2, top + TEXELS // 2, side, is_marker))

    def draw_marker(self, layout: Family, left: int, top: int, rng: np.random.Generator) -> None:
        """Its payload stays open."""
        side = layout.cells * PER_CELL
        pattern = np.where(layout.free, rng.random() < 0.6, layout.blank)
        numbers = np.zeros(pattern.shape, int)
        numbers[layout.bit_cells] = self.bits.max() + 1 + np.arange(layout.codes.shape[1])
        for texture, cells in ((self.white, pattern), (self.bits, numbers)):
            texture[self.box(left, top, side, side)] = cells.repeat(PER_CELL, 0).repeat(PER_CELL, 1)
        self.note(left, top, side, is_marker=True)


def random_sheet(rng: np.random.Generator) -> Sheet:
    return _decoys(rng) if rng.random() < 0.2 else _markers(rng)


def _markers(rng: np.random.Generator) -> Sheet:
    name = str(rng.choice(list(LAYOUT_SHARES), p=list(LAYOUT_SHARES.values())))
    side = family(name).cells * PER_CELL
    style = str(rng.choice(["single", "board", "aprilgrid", "charuco", "tiles"], p=[0.55, 0.17, 0.05, 0.15, 0.08]))
    gap = 2 * int(rng.integers(1, 4) if style == "charuco" else rng.integers(1, 6))
    if name == APRILGRID:
        style = "aprilgrid"
        gap = int(rng.integers(4, 8))
    pitch = side + gap
    sheet = Sheet(side)
    columns, rows = (1, 1) if style == "single" else np.minimum(rng.integers(2, 6, 2), (TEXELS - 8) // pitch)
    left = -(columns * pitch - gap) // 2
    top = -(rows * pitch - gap) // 2
    margins = rng.integers(1, 4, 4) if rng.random() < 0.2 else np.full(4, rng.choice([2, 2, 2, 3, 4, 6, 10, 20]))
    if style == "aprilgrid":
        margins += gap
    width = columns * pitch - gap + margins[0] + margins[2]
    height = rows * pitch - gap + margins[1] + margins[3]
    if rng.random() < 0.15:  # on a dark mount
        mount = sheet.box(left - margins[0] - 6, top - margins[1] - 6, width + 12, height + 12)
        sheet.paper[mount] = 1
        sheet.white[mount] = rng.uniform(0, 0.2)
    page = sheet.box(left - margins[0], top - margins[1], width, height)
    sheet.paper[page] = 1
    sheet.white[page] = 1
    for row, column in np.ndindex(rows, columns):
        x, y = left + column * pitch, top + row * pitch
        if style == "charuco" and (row + column) % 2:
            sheet.white[sheet.box(x - gap // 2, y - gap // 2, pitch, pitch)] = 0
            sheet.note(x - gap // 2, y - gap // 2, pitch, is_marker=False)
            continue
        if style == "aprilgrid":
            for corner in product((x - gap, x + side), (y - gap, y + side)):
                sheet.white[sheet.box(*corner, gap, gap)] = 0
        if style == "tiles" and gap > 4:
            sheet.paper[sheet.box(x - gap, y + side + 2, pitch + gap, gap - 4)] = 0
            sheet.paper[sheet.box(x + side + 2, y - gap, gap - 4, pitch + gap)] = 0
        sheet.draw_marker(family(name), x, y, rng)
    return sheet


def _decoys(rng: np.random.Generator) -> Sheet:
    """Framed pictures, windows, keys and chessboards."""
    side = 2 * int(rng.integers(6, 14))
    sheet = Sheet(side)
    style = rng.choice(["picture", "window", "key", "chess"], p=[0.45, 0.2, 0.25, 0.1])
    pitch = side if style == "chess" else side + int(rng.integers(2, 10))
    count = min(int(rng.integers(1, 5)), (TEXELS - 8) // pitch)
    rim = int(rng.integers(1, 5))
    start = -count * pitch // 2
    sheet.paper[sheet.box(start - 4, start - 4, count * pitch + 8, count * pitch + 8)] = 1
    for row, column in np.ndindex(count, count):
        x, y = start + column * pitch, start + row * pitch
        sheet.white[sheet.box(x, y, side, side)] = (row + column) % 2 if style == "chess" else 0
        inside = sheet.box(x + rim, y + rim, side - 2 * rim, side - 2 * rim)
        if style == "picture":
            sheet.white[inside] = rng.random()
            mat = int(rng.integers(0, 3)) + rim
            sheet.paper[sheet.box(x + mat, y + mat, side - 2 * mat, side - 2 * mat)] = 0
        elif style == "window":
            sheet.white[inside] = rng.random()
            sheet.white[sheet.box(x + side // 2, y, 1, side)] = sheet.white[sheet.box(x, y + side // 2, side, 1)] = 0
        elif style == "key":
            for _ in range(rng.integers(0, 5)):
                stroke = rng.permutation([1, int(rng.integers(3, side // 2))])
                sheet.white[sheet.box(*(rng.integers(2, side // 2, 2) + np.array([x, y])), *stroke)] = 1
        sheet.note(x, y, side, is_marker=False)
    return sheet
