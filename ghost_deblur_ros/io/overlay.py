"""Draws a frame's results: raw pixels and what the stock detector finds, beside restored pixels and everything."""

import cv2
import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.core.geometry import side_of
from ghost_deblur_ros.core.rigid import rotation_from_quaternion
from ghost_deblur_ros.io.records import Record

FOUND_RAW = (90, 220, 60)
RECOVERED = (0, 160, 255)
OBJECT = (255, 80, 220)
WHITE = (255, 255, 255)
AXIS_COLOURS = ((60, 60, 255), (60, 255, 60), (255, 120, 40))
WIDEST_PANEL = 960
USUAL_WIDTH = 1280
SUBPIXEL_BITS = 4


def side_by_side(raw: Array, restored: Array, record: Record, camera: Camera | None = None) -> Array:
    """`record` is a frame's JSON line."""
    scale = min(1, WIDEST_PANEL / raw.shape[1])
    markers = record["markers"]
    in_raw = [marker for marker in markers if marker["source"] == "raw"]
    left = annotated(raw, {"markers": in_raw}, scale=scale)
    right = annotated(restored, record, camera, scale)
    state = "passed through" if restored is raw else "restored"
    _label(left, f"camera: {len(in_raw)} found", (4, 22), WHITE, 0.65)
    _label(
        right, f"{state}: {len(markers)} found, {len(markers) - len(in_raw)} of them recovered", (4, 22), WHITE, 0.65
    )
    return np.hstack([left, right])


def annotated(image: Array, record: Record, camera: Camera | None = None, scale: float = 1) -> Array:
    panel = to_bgr(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    for marker in record["markers"]:
        _draw_marker(panel, marker, scale)
        if camera and "pose" in marker:
            _draw_axes(panel, marker, camera, scale)
    for each in record.get("objects", ()):
        left, top, right, bottom = (round(edge * scale) for edge in each["box"])
        cv2.rectangle(panel, (left, top), (right, bottom), OBJECT, round(2 * _zoom(panel)))
        detail = f"#{each['id']}" if "id" in each else f"{each['score']:.2f}"
        _label(panel, f"{each['label']} {detail}", (left, top - 3), OBJECT)
    return panel


def _zoom(panel: Array) -> float:
    """Lines and letters grow with a large picture, which is looked at shrunk."""
    return max(1, panel.shape[1] / USUAL_WIDTH)


def _polyline(panel: Array, points: Array, colour: tuple[int, int, int]) -> None:
    fixed_point = (points.clip(-1e5, 1e5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    cv2.polylines(panel, [fixed_point], True, colour, round(2 * _zoom(panel)), cv2.LINE_AA, SUBPIXEL_BITS)


def _draw_marker(panel: Array, marker: Record, scale: float) -> None:
    corners = np.array(marker["corners"]) * scale
    colour = FOUND_RAW if marker["source"] == "raw" else RECOVERED
    _polyline(panel, corners, colour)
    _label(panel, str(marker["id"]), (int(corners[:, 0].min()), int(corners[:, 1].min()) - 5), colour)


def _draw_axes(panel: Array, marker: Record, camera: Camera, scale: float) -> None:
    origin = np.array(marker["pose"]["position"])
    axes = rotation_from_quaternion(np.array(marker["pose"]["orientation"]))
    length = origin[2] * min(0.6 * float(side_of(np.array(marker["corners"]))) / camera.matrix[0, 0], 0.5)
    points = np.vstack([origin, origin + length * axes.T])
    pixels = camera.project(points[:, :2] / points[:, 2:]) * scale
    for tip, colour in zip(pixels[1:], AXIS_COLOURS, strict=True):
        _polyline(panel, np.array([pixels[0], tip]), colour)


def _label(panel: Array, text: str, corner: tuple[int, int], colour: tuple[int, int, int], size: float = 0.45) -> None:
    """`corner` is the text's bottom left. Text that would leave the panel is moved in."""
    size *= _zoom(panel)
    thickness = round(_zoom(panel))
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, thickness)
    left = max(min(corner[0], panel.shape[1] - width), 0)
    base = max(corner[1], height + 3)
    cv2.rectangle(panel, (left - 3, base - height - 3), (left + width + 3, base + below), (20, 20, 20), -1)
    cv2.putText(panel, text, (left, base), cv2.FONT_HERSHEY_SIMPLEX, size, colour, thickness, cv2.LINE_AA)
