"""What every printed page has."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from reportlab.lib import pagesizes
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.markers.families import Family
from ghost_deblur_ros.markers.libapriltag import APRILGRID

METRE = 1000 * mm
PRINTER_MARGIN = 6 * mm
FOOTER = 9 * mm
RULER = 100 * mm
CORNER_SQUARE = 3  # cells; Kalibr's usual spacing


def size_of(paper: str) -> tuple[float, float]:
    width, height = getattr(pagesizes, paper.upper())
    return width, height


@contextmanager
def document(path: Path, paper: str, family_name: str, size: float) -> Iterator[Canvas]:
    with atomic(path) as partial:
        canvas = Canvas(str(partial), size_of(paper), initialFontSize=7)
        canvas.setTitle(f"{family_name}, {size * 1000:g} mm")
        canvas.setViewerPreference("PrintScaling", "None")
        yield canvas
        canvas.save()


def finish_page(canvas: Canvas, width: float, caption: str) -> None:
    canvas.line(width / 2 - RULER / 2, PRINTER_MARGIN, width / 2 + RULER / 2, PRINTER_MARGIN)
    canvas.drawCentredString(width / 2, PRINTER_MARGIN + mm, f"{caption} Print at 100%: this line is 100 mm long.")
    canvas.showPage()


def rim_cells(layout: Family) -> float:
    """The paper that a marker needs around it. The newer AprilTags carry their own white."""
    if layout.name == APRILGRID:
        return CORNER_SQUARE
    return 1 if layout.cells == layout.corner_cells else 0


def draw_marker(canvas: Canvas, layout: Family, marker_id: int, cell: float, square: float = CORNER_SQUARE) -> None:
    """About the canvas's origin. `square` is the side of an AprilGrid's corner squares, in cells."""
    half = layout.cells / 2
    black = canvas.beginPath()  # one path, since separate squares show hairlines between them
    for row, column in np.argwhere(~layout.pattern(marker_id)):
        black.rect((column - half) * cell, (half - row - 1) * cell, cell, cell)
    if layout.name == APRILGRID:
        for left in (-half - square, half):
            for bottom in (-half - square, half):
                black.rect(left * cell, bottom * cell, square * cell, square * cell)
    canvas.drawPath(black, stroke=0, fill=1)
