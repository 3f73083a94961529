"""Draws a surveyed map as SVG: from above, and from the side."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from ghost_deblur_ros.core.files import write_text
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.poses.tag_map import Body

TITLE = "Tag map"
WIDTH = 1000  # px, of the drawing's longer side
MARGIN = 50
VIEWS = {"x right, y up": [0, 1], "x right, z up": [0, 2]}
TAG = "#222"
DOUBT = "#e8830c"
WALK = "#7fb2dd"


def draw_map(path: Path, world: Body, walk: Array) -> None:
    """`walk` is the camera's (n, 3) positions."""
    reaches = [tag.pose.position + side * 2 * tag.sigma for tag in world.values() for side in (-1, 1)]
    points = np.vstack([walk, *reaches, *(tag.corners for tag in world.values())])
    least = points.min(0)
    extent = np.ptp(points, 0)
    scale = WIDTH / extent.max()
    width = max(scale * extent[0] + 2 * MARGIN, 0.7 * WIDTH)
    height = scale * extent[1:].sum() + 5 * MARGIN
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width:.0f} {height:.0f}")
    svg.set("style", "font: 13px sans-serif")
    SubElement(svg, "title").text = TITLE
    _add(svg, "rect", width=width, height=height, fill="white")
    bottom = 0.0
    for caption, axes in VIEWS.items():
        _add(svg, "text", x=MARGIN, y=bottom + 0.7 * MARGIN).text = caption
        bottom += MARGIN + scale * extent[axes[1]]
        to_page = np.zeros((3, 2))
        to_page[axes] = np.diag([scale, -scale])
        _draw_view(svg, world, walk, to_page, np.array([MARGIN, bottom]) - least @ to_page)
        bottom += MARGIN
    metres = 10 ** np.floor(np.log10(extent.max() / 2))
    _add(svg, "line", x1=MARGIN, x2=MARGIN + scale * metres, y1=bottom, y2=bottom, stroke=TAG)
    legend = f"{metres:g} m. Orange: two standard deviations of each tag's position. Blue: the camera's walk."
    _add(svg, "text", x=MARGIN, y=bottom + 20).text = legend
    write_text(path, tostring(svg, "unicode") + "\n")


def _draw_view(svg: Element, world: Body, walk: Array, to_page: Array, origin: Array) -> None:
    def on_page(points: Array) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in points @ to_page + origin)

    _add(svg, "polyline", points=on_page(walk), fill="none", stroke=WALK)
    labelled: list[Array] = []
    for (family, marker_id), tag in sorted(world.items()):
        centre = tag.pose.position @ to_page + origin
        across, down = np.abs(2 * tag.sigma @ to_page)
        _add(svg, "ellipse", cx=centre[0], cy=centre[1], rx=across, ry=down, fill=DOUBT, opacity=0.5)
        outline = _add(svg, "polygon", points=on_page(tag.corners), fill="transparent", stroke=TAG)
        outline.set("fill-opacity", "0")
        SubElement(outline, "title").text = f"{family}:{marker_id} at {tag.pose.position.round(3).tolist()} m"
        if all(np.abs(centre - other).max() > 26 for other in labelled):  # or the ids would overlap
            labelled.append(centre)
            _add(svg, "text", x=centre[0] - 7, y=centre[1] - 6).text = str(marker_id)


def _add(svg: Element, kind: str, **values: float | str) -> Element:
    return SubElement(
        svg, kind, {key: each if isinstance(each, str) else f"{each:.1f}" for key, each in values.items()}
    )
