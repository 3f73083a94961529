"""The papers' ways to blur a picture. `ghost-deblur synth` and training both use these. Pictures are uint8."""

from collections.abc import Sequence

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.spectra import GAMMA, TO_LINEAR


def trajectory(length: float, intensity: float, rng: np.random.Generator) -> Array:
    """AGG-DeblurGAN's camera path, x + iy in pixels: straight at an `intensity` of 0, and erratic at 1."""
    steps = rng.beta(1 + intensity, 30, 256) + 1e-4
    steps = steps[: np.searchsorted(steps.cumsum(), 1) + 1]
    widest = intensity * np.pi * rng.random()
    flip_chance = rng.beta(2, 20)
    signs = np.where(rng.random(len(steps)) < flip_chance, -1, 1).cumprod()
    angles = rng.uniform(0, 2 * np.pi) + signs * widest * rng.triangular(0, intensity, 1, len(steps))
    return np.append(0, (steps * np.exp(1j * angles)).cumsum()) * length / steps.sum()


def point_spread(path: Array) -> Array:
    """The path drawn at an even speed around its centre of mass, so that blur moves no label, and smoothed."""
    travelled = np.append(0, np.abs(np.diff(path)).cumsum())
    points = np.interp(np.linspace(0, travelled[-1], int(8 * travelled[-1]) + 1), travelled, path)
    points = points - points.mean()
    reach = int(np.abs([points.real, points.imag]).max()) + 2
    taps = np.arange(-reach, reach + 1)[:, None]
    down, across = (np.exp(-0.5 * ((taps - each) / 0.45) ** 2) for each in (points.imag, points.real))
    kernel = down @ across.T
    return (kernel / kernel.sum()).astype(np.float32)


def along_trajectory(image: Array, length: float, intensity: float, rng: np.random.Generator) -> Array:
    return cv2.filter2D(image, -1, point_spread(trajectory(length, intensity, rng)))


def averaged(frames: Sequence[Array]) -> Array:
    """Ghost-DeblurGAN's equation 1: the mean of consecutive frames, taken in linear light."""
    light = sum(TO_LINEAR[frame] for frame in frames) / len(frames)
    return np.round(255 * light ** (1 / GAMMA)).astype(np.uint8)


def panned(image: Array, count: int, length: float, intensity: float, rng: np.random.Generator) -> list[Array]:
    """The frames that a moving camera would take of a still photo. The middle one is the photo itself."""
    path = trajectory(length, intensity, rng)
    stops = np.interp(np.linspace(0, len(path) - 1, count), np.arange(len(path)), path)
    return [_moved(image, 0, stop) for stop in stops - stops[count // 2]]


def jittered(image: Array, length: float, rng: np.random.Generator) -> Array:
    """DFRCP's whole-image blur: the ghosts of a camera that vibrates, within `length` pixels."""
    swing = length / 2 * np.sin(np.linspace(0, 2 * np.pi, 8, endpoint=False) + rng.uniform(0, 1))
    shifts = (swing + 1j * rng.normal(0, length / 10, 8)) * np.exp(1j * rng.uniform(0, np.pi))
    return _mean([_moved(image, 0, shift) for shift in shifts - shifts.mean()])


def turned_in_boxes(image: Array, boxes: Array, degrees: float) -> Array:
    """DFRCP's in-box blur: each object turns about its centre while the background stands still."""
    result = image.copy()
    for left, top, right, bottom in boxes.round().astype(int).clip(0, np.tile(image.shape[1::-1], 2)):
        if right > left and bottom > top:
            patch = image[top:bottom, left:right]
            count = int(np.clip(np.radians(degrees) * max(patch.shape[:2]) / 4, 3, 15))
            turns = np.linspace(-degrees / 2, degrees / 2, count)
            result[top:bottom, left:right] = _mean([_moved(patch, turn, 0) for turn in turns])
    return result


def behind_raindrops(image: Array, rng: np.random.Generator) -> Array:
    """Drops on the lens, over about a fifth of it: each shows its surroundings upside down and out of focus."""
    (height, width) = image.shape[:2]
    unit = min(image.shape[:2])
    y, x = np.mgrid[:height, :width].astype(np.float32)
    cover = np.zeros((height, width), np.float32)
    for _ in range(40):
        column = rng.integers(width)
        row = rng.integers(height)
        radius = int(unit * rng.uniform(0.015, 0.06)) + 1
        drop = np.zeros((height, width), np.uint8)
        cv2.ellipse(drop, (int(column), int(row)), (radius, int(radius * rng.uniform(1, 1.5))), 0, 0, 360, 1, -1)
        new = (drop > 0) & (cover == 0)
        x[new] = column - 2 * (x[new] - column)
        y[new] = row - 2 * (y[new] - row)
        cover[new] = 1
    seen = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    seen = cv2.convertScaleAbs(cv2.GaussianBlur(seen, (0, 0), unit / 200), alpha=0.9, beta=25)
    cover = cv2.GaussianBlur(cover, (0, 0), unit / 300)
    return cv2.blendLinear(seen, image, cover, 1 - cover)


def with_noise(image: Array, sigma: float, rng: np.random.Generator) -> Array:
    return (image + sigma * rng.standard_normal(image.shape, np.float32)).round().clip(0, 255).astype(np.uint8)


def compressed(image: Array, quality: int) -> Array:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED)


def _moved(image: Array, degrees: float, shift: complex) -> Array:
    height, width = image.shape[:2]
    warp = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), float(degrees), 1)
    warp[:, 2] += shift.real, shift.imag
    return cv2.warpAffine(image, warp, (width, height), borderMode=cv2.BORDER_REFLECT)


def _mean(images: list[Array]) -> Array:
    return np.asarray(np.mean(images, 0, dtype=np.float32)).round().astype(np.uint8)
