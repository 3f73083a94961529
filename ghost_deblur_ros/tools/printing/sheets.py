"""Sheets of single markers, to be cut apart."""

from pathlib import Path

from reportlab.lib.units import mm

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.markers.families import Family
from ghost_deblur_ros.tools.printing import pages
from ghost_deblur_ros.tools.printing.pages import FOOTER, METRE, PRINTER_MARGIN

CAPTION = 5 * mm


def write_sheets(path: Path, layout: Family, ids: list[int], size: float, paper: str) -> int:
    """`size` is in metres, between the corners. Returns the number of pages."""
    if unknown := [marker_id for marker_id in ids if not 0 <= marker_id < len(layout.codes)]:
        raise InputError(f"{layout.name} has ids 0 to {len(layout.codes) - 1}, not {unknown[0]}")
    width, height = pages.size_of(paper)
    cell = size * METRE / layout.corner_cells
    rim = cell * pages.rim_cells(layout) or min(cell, 4 * mm)
    pitch = cell * layout.cells + 2 * rim
    white_rim = rim if pages.rim_cells(layout) <= 1 else 0  # which may lie where the printer cannot print
    columns = int((width - 2 * max(PRINTER_MARGIN - white_rim, 0)) // pitch)
    rows = int((height - PRINTER_MARGIN - FOOTER) // (pitch + CAPTION))
    if not columns or not rows:
        raise InputError(f"a {size:g} m {layout.name} and its white rim do not fit on {paper}; choose a larger --paper")
    sheets = [ids[start : start + columns * rows] for start in range(0, len(ids), columns * rows)]
    with pages.document(path, paper, layout.name, size) as canvas:
        for sheet in sheets:
            for position, marker_id in enumerate(sheet):
                row, column = divmod(position, columns)
                canvas.saveState()
                canvas.translate(
                    width / 2 + (column - (columns - 1) / 2) * pitch,
                    height - PRINTER_MARGIN - pitch / 2 - row * (pitch + CAPTION),
                )
                pages.draw_marker(canvas, layout, marker_id, cell)
                canvas.drawCentredString(0, -pitch / 2 - 3 * mm, str(marker_id))
                canvas.restoreState()
            pages.finish_page(canvas, width, f"{layout.name}, tag_size {size:g} m.")
    return len(sheets)
