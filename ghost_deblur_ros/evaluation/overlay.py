"""Draws a frame's results: raw pixels and what the stock detector finds, beside restored pixels and everything."""

import cv2
import numpy as np

from ghost_deblur_ros.camera import Camera
from ghost_deblur_ros.frame import Array, to_bgr
from ghost_deblur_ros.geometry import side_of
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.rigid import rotation_from_quaternion

FOUND_RAW, RECOVERED, OBJECT, WHITE = (90, 220, 60), (0, 160, 255), (255, 80, 220), (255, 255, 255)
AXIS_COLOURS = ((60, 60, 255), (60, 255, 60), (255, 120, 40))
WIDEST_PANEL, SUBPIXEL_BITS = 960, 4


def side_by_side(raw: Array, restored: Array, record: Record, camera: Camera | None = None) -> Array:
    """`record` is a frame's JSON line."""
    markers = record["markers"]
    in_raw = [marker for marker in markers if marker["source"] == "raw"]
    left, right = annotated(raw, {"markers": in_raw}), annotated(restored, record, camera)
    state = "passed through" if restored is raw else "restored"
    _label(left, f"camera: {len(in_raw)} found", (4, 22), WHITE, 0.65)
    _label(
        right, f"{state}: {len(markers)} found, {len(markers) - len(in_raw)} of them recovered", (4, 22), WHITE, 0.65
    )
    return np.hstack([left, right])


def annotated(image: Array, record: Record, camera: Camera | None = None) -> Array:
    scale = min(1, WIDEST_PANEL / image.shape[1])
    panel = to_bgr(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    for marker in record["markers"]:
        _draw_marker(panel, marker, scale)
        if camera and "pose" in marker:
            _draw_axes(panel, marker, camera, scale)
    for each in record.get("objects", ()):
        x0, y0, x1, y1 = (round(edge * scale) for edge in each["box"])
        cv2.rectangle(panel, (x0, y0), (x1, y1), OBJECT, 2)
        _label(
            panel,
            f"{each['label']} " + (f"#{each['id']}" if "id" in each else f"{each['score']:.2f}"),
            (x0, y0 - 3),
            OBJECT,
        )
    return panel


def _polyline(panel: Array, points: Array, colour: tuple[int, int, int]) -> None:
    fixed_point = (points.clip(-1e5, 1e5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    cv2.polylines(panel, [fixed_point], True, colour, 2, cv2.LINE_AA, SUBPIXEL_BITS)


def _draw_marker(panel: Array, marker: Record, scale: float) -> None:
    corners, colour = np.array(marker["corners"]) * scale, FOUND_RAW if marker["source"] == "raw" else RECOVERED
    _polyline(panel, corners, colour)
    _label(panel, str(marker["id"]), (int(corners[:, 0].min()), int(corners[:, 1].min()) - 5), colour)


def _draw_axes(panel: Array, marker: Record, camera: Camera, scale: float) -> None:
    origin, axes = (
        np.array(marker["pose"]["position"]),
        rotation_from_quaternion(np.array(marker["pose"]["orientation"])),
    )
    length = origin[2] * min(0.6 * float(side_of(np.array(marker["corners"]))) / camera.matrix[0, 0], 0.5)
    points = np.vstack([origin, origin + length * axes.T])
    pixels = camera.project(points[:, :2] / points[:, 2:]) * scale
    for tip, colour in zip(pixels[1:], AXIS_COLOURS, strict=True):
        _polyline(panel, np.array([pixels[0], tip]), colour)


def _label(panel: Array, text: str, corner: tuple[int, int], colour: tuple[int, int, int], size: float = 0.45) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    cv2.rectangle(
        panel, (corner[0] - 3, corner[1] - height - 3), (corner[0] + width + 3, corner[1] + below), (20, 20, 20), -1
    )
    cv2.putText(panel, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)
