"""A flat bundle as one picture, tiled over as many pages as it takes."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.poses.solver import UNIT_TAG
from ghost_deblur_ros.poses.surveying.levelling import turned
from ghost_deblur_ros.poses.tag_map import Body, PlacedTag, TagKey
from ghost_deblur_ros.tools.printing import pages
from ghost_deblur_ros.tools.printing.pages import FOOTER, METRE, PRINTER_MARGIN

MOST_HEIGHT = 0.02  # tag sides by which a corner may lie off the paper's plane
BLEED = 3 * mm  # drawn beyond the cut, so that an inexact one leaves no white line
CUT_MARK = 2 * mm
MOST_PAGES = 400


@dataclass(frozen=True)
class Tiling:
    columns: int
    rows: int
    extent: Array  # m


def write_pad(path: Path, body: Body, name: str, paper: str) -> Tiling:
    body = _lying_flat(body, name)
    outlines = np.vstack([_with_rim(key, tag) for key, tag in body.items()])[:, :2] * METRE
    least = outlines.min(0)
    extent = np.ptp(outlines, 0)
    width, height = pages.size_of(paper)
    corner = np.array([0, FOOTER]) + PRINTER_MARGIN + BLEED + CUT_MARK
    tile = np.array([width, height]) - corner - (PRINTER_MARGIN + BLEED + CUT_MARK)
    columns, rows = np.ceil(extent / tile).astype(int).tolist()
    if columns * rows > MOST_PAGES:
        raise InputError(f"{name} would take {columns * rows} pages of {paper}; choose a larger --paper")
    first = least - (tile * (columns, rows) - extent) / 2
    (family_name, _), largest = max(body.items(), key=lambda each: each[1].size)
    with pages.document(path, paper, family_name, largest.size) as canvas:
        for row, column in product(range(rows), range(columns)):
            _draw_tile(canvas, body, corner, tile, first + tile * (column, rows - 1 - row))
            caption = f"{name}: row {row + 1} of {rows}, column {column + 1} of {columns}. Cut at the marks."
            pages.finish_page(canvas, width, caption)
    return Tiling(columns, rows, extent / METRE)


def _lying_flat(body: Body, name: str) -> Body:
    largest = max(body.values(), key=lambda tag: tag.size)
    if largest.pose.rotation[2, 2] < 1 - 1e-6:  # it stands on a wall, or hangs
        body = turned(body, largest.pose.rotation)
    heights = np.array([tag.corners[:, 2] for tag in body.values()])
    is_upside_down = any(tag.pose.rotation[2, 2] < 0 for tag in body.values())
    if is_upside_down or np.ptp(heights) > MOST_HEIGHT * largest.size:
        raise InputError(f"the tags of {name} do not lie in one plane, so they cannot be printed as one")
    return body


def _with_rim(key: TagKey, tag: PlacedTag) -> Array:
    layout = family(key[0])
    return tag.pose.apply(UNIT_TAG * tag.size * (layout.cells + 2 * pages.rim_cells(layout)) / layout.corner_cells)


def _draw_tile(canvas: Canvas, body: Body, corner: Array, tile: Array, start: Array) -> None:
    """The part of the pad from `start` on, at `corner` of the page."""
    canvas.saveState()
    canvas.translate(*corner)
    canvas.setLineWidth(0.3)
    for x, y in product((0, tile[0]), (0, tile[1])):
        outwards = np.sign([x - 1, y - 1])
        canvas.line(x + outwards[0] * BLEED, y, x + outwards[0] * (BLEED + CUT_MARK), y)
        canvas.line(x, y + outwards[1] * BLEED, x, y + outwards[1] * (BLEED + CUT_MARK))
    window = canvas.beginPath()
    window.rect(-BLEED, -BLEED, *(tile + 2 * BLEED))
    canvas.clipPath(window, stroke=0)
    for key, tag in sorted(body.items(), key=lambda each: -each[1].size):  # a small tag may lie inside a large one
        canvas.saveState()
        canvas.transform(*tag.pose.rotation[:2, :2].T.ravel(), *(tag.pose.position[:2] * METRE - start))
        _draw_tag(canvas, key, tag, body)
        canvas.restoreState()
    canvas.restoreState()


def _draw_tag(canvas: Canvas, key: TagKey, tag: PlacedTag, body: Body) -> None:
    layout = family(key[0])
    cell = tag.size * METRE / layout.corner_cells
    others = [np.linalg.norm(each.pose.position - tag.pose.position) for each in body.values() if each is not tag]
    gap = min(others, default=np.inf) * METRE / cell - layout.cells  # which an AprilGrid's squares fill
    is_nested = any(each.size > tag.size and _covers(each, tag.pose.position) for each in body.values())
    if is_nested:
        paper = (layout.cells + 2 * pages.rim_cells(layout)) * cell
        canvas.setFillGray(1)
        canvas.rect(-paper / 2, -paper / 2, paper, paper, stroke=0, fill=1)
        canvas.setFillGray(0)
    pages.draw_marker(canvas, layout, key[1], cell, float(gap) if 0 < gap < layout.cells else pages.CORNER_SQUARE)


def _covers(tag: PlacedTag, point: Array) -> bool:
    return bool(np.abs(tag.pose.inverse().apply(point)).max() < tag.size / 2)
