"""Fills the report's template. The page holds its pictures, and asks no server for anything."""

import base64
from pathlib import Path

import cv2
import jinja2

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.overlay import annotated
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.tools.evaluation.comparison import SIDES, Comparison, Highlight
from ghost_deblur_ros.tools.evaluation.quality import SEVEN
from ghost_deblur_ros.tools.reports.charts import charts

JPEG_QUALITY = 88


def render(summary: Record, comparison: Comparison, truth: Array | None) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.get_template("report.html").render(
        summary,
        sides=[summary[side] for side in SIDES],
        metrics=("PSNR", "SSIM", *SEVEN, "score"),
        charts=charts(summary, comparison, truth),
        slides=list(map(_slide, sorted(comparison.highlights, reverse=True))),
    )


def _slide(highlight: Highlight) -> Record:
    slide: Record = {"name": highlight.name, "restored": highlight.outcomes["with"].record["restored"]}
    for side, outcome in highlight.outcomes.items():
        jpeg = cv2.imencode(".jpg", annotated(outcome.image, outcome.record), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[
            1
        ]
        found = len(outcome.record["markers"]) + len(outcome.record["objects"])
        slide[side] = {"picture": base64.b64encode(jpeg.tobytes()).decode(), "found": found}
    return slide
