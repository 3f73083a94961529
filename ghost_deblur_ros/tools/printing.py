"""Printable sheets of markers, as a PDF at true scale."""

from pathlib import Path

import numpy as np
from reportlab.lib import pagesizes
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.markers.families import Family

PRINTER_MARGIN = 6 * mm
CAPTION = 5 * mm
FOOTER = 9 * mm
RULER = 100 * mm


def write_sheets(path: Path, layout: Family, ids: list[int], size: float, paper: str) -> int:
    """`size` is in metres, between the corners. Returns the number of pages."""
    if unknown := [marker_id for marker_id in ids if not 0 <= marker_id < len(layout.codes)]:
        raise InputError(f"{layout.name} has ids 0 to {len(layout.codes) - 1}, not {unknown[0]}")
    width, height = getattr(pagesizes, paper.upper())
    cell = size * 1000 * mm / layout.corner_cells
    side = cell * layout.cells
    rim = cell if layout.cells == layout.corner_cells else min(cell, 4 * mm)  # the newer AprilTags carry their own
    across = width - 2 * max(PRINTER_MARGIN - rim, 0)
    down = height - PRINTER_MARGIN - FOOTER
    columns = int(across // (side + 2 * rim))
    rows = int(down // (side + 2 * rim + CAPTION))
    if not columns or not rows:
        raise InputError(f"a {size:g} m {layout.name} and its white rim do not fit on {paper}; choose a larger --paper")
    with atomic(path) as partial:
        canvas = Canvas(str(partial), (width, height))
        canvas.setTitle(f"{layout.name}, {size * 1000:g} mm")
        canvas.setViewerPreference("PrintScaling", "None")
        pages = [ids[start : start + columns * rows] for start in range(0, len(ids), columns * rows)]
        for page in pages:
            canvas.setFont("Helvetica", 7)
            for position, marker_id in enumerate(page):
                row, column = divmod(position, columns)
                left = (width - columns * (side + 2 * rim)) / 2 + rim + column * (side + 2 * rim)
                top = height - PRINTER_MARGIN - rim - row * (side + 2 * rim + CAPTION)
                _draw(canvas, layout, marker_id, left, top, cell)
                canvas.drawCentredString(left + side / 2, top - side - rim - 3 * mm, str(marker_id))
            canvas.line(width / 2 - RULER / 2, PRINTER_MARGIN, width / 2 + RULER / 2, PRINTER_MARGIN)
            canvas.drawCentredString(
                width / 2,
                PRINTER_MARGIN + mm,
                f"{layout.name}, tag_size {size:g} m. Print at 100%: this line is 100 mm long.",
            )
            canvas.showPage()
        canvas.save()
    return len(pages)


def _draw(canvas: Canvas, layout: Family, marker_id: int, left: float, top: float, cell: float) -> None:
    black = canvas.beginPath()  # one path, since separate squares show hairlines between them
    for row, column in np.argwhere(~layout.pattern(marker_id)):
        black.rect(left + column * cell, top - (row + 1) * cell, cell, cell)
    canvas.drawPath(black, stroke=0, fill=1)
