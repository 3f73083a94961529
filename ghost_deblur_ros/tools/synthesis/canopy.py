"""Orchard scenes: fruit cut from close-ups, pasted small and half hidden into foliage."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves
from ghost_deblur_ros.tools.synthesis.views import random_view

CUT_SIDE = 96
BOX_SIZE = 1.2  # people draw the boxes of small fruit this much wider than the fruit
LEAST_VISIBLE = 0.2
SKY = (245, 215, 190)
SOIL = (105, 135, 160)
LEAF = (55, 105, 70)
NOT_FRUIT = (45, 75, 110), (40, 35, 90), (130, 175, 205), (70, 160, 160), (45, 40, 170)  # dry leaves, bark, stones


@dataclass
class Cutouts:
    """Fruit and foliage are pieces of labelled photos, each CUT_SIDE pixels square."""

    fruit: list[tuple[int, Array, Array]] = field(default_factory=list)  # class, pixels, mask
    foliage: list[Array] = field(default_factory=list)
    scenery: list[Array] = field(default_factory=list)  # whole photos without fruit

    def add(self, image: Array, classes: Array, boxes: Array, rng: np.random.Generator) -> None:
        boxes = boxes.round().astype(int).clip(0)
        taken = np.zeros(image.shape[:2], bool)
        for kind, (left, top, right, bottom) in zip(classes, boxes, strict=True):
            taken[top:bottom, left:right] = True
            if min(image[top:bottom, left:right].shape[:2]) >= 32:
                self._add_fruit(int(kind), _square(image[top:bottom, left:right]))
        for _ in range(12):
            side = int(min(taken.shape) * rng.uniform(0.2, 0.6))
            top, left = rng.integers(np.array(taken.shape) - side + 1)
            window = np.s_[top : top + side, left : left + side]
            hue, saturation, _ = cv2.split(cv2.cvtColor(piece := _square(image[window]), cv2.COLOR_BGR2HSV))
            green = (hue > 30) & (hue < 95) & (saturation > 30)
            if green.mean() > 0.4 and _ripe(piece).mean() < 0.004 and taken[window].mean() < 0.02:
                self.foliage.append(piece)

    def _add_fruit(self, kind: int, piece: Array) -> None:
        """Keeps a ripe fruit whose outline is whole and round."""
        ripe = cv2.morphologyEx(_ripe(piece).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        outlines = cv2.findContours(ripe, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if outlines:
            outline = max(outlines, key=cv2.contourArea)
            (left, top, width, height) = cv2.boundingRect(outline)
            area = cv2.contourArea(outline)
            if area > 0.35 * CUT_SIDE**2 and 0.68 < area / (width * height) < 0.83:
                mask = cv2.erode(cv2.fillPoly(np.zeros_like(ripe), [outline], 255), np.ones((3, 3), np.uint8))
                window = np.s_[top : top + height, left : left + width]
                self.fruit.append((kind, _square(piece[window]), _square(mask[window])))


def canopy(
    cutouts: Cutouts, shape: tuple[int, int], fruit_side: float, count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """A BGR picture with up to `count` fruit, the classes of those that show, and boxes around each whole fruit."""
    picture = _foliage(cutouts, shape, fruit_side, rng)
    owner = np.zeros(shape, np.int32)
    placed = []
    centre = rng.uniform(0, shape[::-1])
    for number in range(1, count + 1):
        side = max(round(fruit_side * np.exp(rng.normal(0, 0.2))), 5)
        in_bunch = rng.random() < 0.3
        centre = centre + 0.85 * side * _direction(rng) if in_bunch else rng.uniform(0, shape[::-1])
        kind, pixels, mask = cutouts.fruit[rng.integers(len(cutouts.fruit))]
        size = (side, round(side * rng.uniform(0.88, 1.12)))
        turn = int(rng.integers(4))
        pixels = np.rot90(pixels, turn) * np.exp(rng.uniform(-0.7, 0.5, 1).clip(max=0.2) + rng.normal(0, 0.06, 3))
        pixels = cv2.resize(
            (pixels + rng.uniform(0, 35) * rng.random()).clip(0, 255), size, interpolation=cv2.INTER_AREA
        )
        cover = cv2.resize(np.rot90(mask, turn) / 255, size, interpolation=cv2.INTER_AREA)
        placed.append(
            (kind, cover.sum(), *(centre - BOX_SIZE / 2 * np.array(size)), *(centre + BOX_SIZE / 2 * np.array(size)))
        )
        for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):  # the foliage shows through, as if it hung in front
            leaf = _leaf_outline(side * (0.5 + 0.5 * rng.random() ** 0.5 * _direction(rng)), side * 1.3, rng)
            cover *= 1 - cv2.fillPoly(np.zeros(cover.shape, np.uint8), [leaf], 255, cv2.LINE_AA, 3) / 255
        window, part = _overlap(shape, centre, cover.shape)
        picture[window] = picture[window] + cover[part][..., None] * (pixels[part] - picture[window])
        owner[window][cover[part] > 0.5] = number
    visible = np.bincount(owner.ravel(), minlength=count + 1)[1:]
    rows = np.reshape(placed, (-1, 6))
    rows = rows[visible >= np.maximum(LEAST_VISIBLE * rows[:, 1], 6)]
    return (
        cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.2, 0.8)),
        rows[:, 0],
        rows[:, 2:].clip(0, np.tile(shape[::-1], 2)),
    )


def _foliage(cutouts: Cutouts, shape: tuple[int, int], fruit_side: float, rng: np.random.Generator) -> Array:
    """Clumps of photographed and drawn leaves, with gaps that show sky or soil."""
    picture = dead_leaves(rng, *shape, tint=(SKY, SOIL, SOIL, LEAF)[rng.integers(4)])
    picture = cv2.addWeighted(picture, (contrast := rng.uniform(0.1, 1)), cv2.blur(picture, (99, 99)), 1 - contrast, 0)
    if cutouts.scenery and rng.random() < 0.5:
        photo = cutouts.scenery[rng.integers(len(cutouts.scenery))]
        picture = random_view(photo, max(shape), rng.uniform(0.7, 1.8), rng)[: shape[0], : shape[1]].copy()
    clump = max(2.5 * fruit_side, 24)
    edge = rng.uniform(-0.5, 0.5) * min(shape) if rng.random() < 0.5 else -1e9
    across = _direction(rng)
    tint = np.array(LEAF) * np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.12, 3))
    for _ in range(round(rng.uniform(3, 8) * shape[0] * shape[1] / clump**2)):
        centre = rng.uniform(0, shape[::-1])
        side = round(clump * rng.uniform(0.6, 1.6))
        if (centre - np.array(shape[::-1]) / 2) @ across < edge:
            continue
        if cutouts.foliage and rng.random() < 0.75:
            piece = np.rot90(cutouts.foliage[rng.integers(len(cutouts.foliage))], int(rng.integers(4)))
            piece = cv2.resize(piece, (side, side), interpolation=cv2.INTER_AREA)
            mask = np.zeros((side, side), np.uint8)
            for _ in range(6):
                cv2.fillPoly(mask, [_leaf_outline(rng.uniform(0.3, 0.7, 2) * side, 0.7 * side, rng)], 1, cv2.LINE_8, 3)
            window, part = _overlap(shape, centre, mask.shape)
            np.copyto(picture[window], piece[part], where=mask[part][..., None] > 0)
        else:
            for _ in range(4):
                colour = tint * np.exp(rng.normal(0, 0.55) + rng.normal(0, 0.08, 3))
                leaf = _leaf_outline(centre + rng.normal(0, side / 4, 2), fruit_side * 1.2, rng)
                cv2.fillPoly(picture, [leaf], colour.tolist(), cv2.LINE_AA, 3)
    for _ in range(round(rng.random() ** 2 * 0.6 * shape[0] * shape[1] / clump**2)):
        _add_decoy(picture, fruit_side * rng.uniform(0.4, 1.5), rng)
    return picture


def _add_decoy(picture: Array, side: float, rng: np.random.Generator) -> None:
    """Or anything among leaves that is not green would be learnt as fruit."""
    colour = np.multiply(
        NOT_FRUIT[rng.integers(len(NOT_FRUIT))], np.exp(rng.normal(-0.1, 0.25) + rng.normal(0, 0.06, 3))
    )
    centre = rng.uniform(0, picture.shape[1::-1])
    if rng.random() < 0.4:
        cv2.ellipse(
            picture,
            (centre.tolist(), (side, side * rng.uniform(0.4, 1)), 180 * rng.random()),
            colour.tolist(),
            -1,
            cv2.LINE_AA,
        )
    else:
        cv2.fillPoly(picture, [_leaf_outline(centre, 1.4 * side, rng)], colour.tolist(), cv2.LINE_AA, 3)


def _leaf_outline(centre: Array, length: float, rng: np.random.Generator) -> Array:
    """In eighths of a pixel."""
    along = np.linspace(-0.5, 0.5, 7)
    width = rng.uniform(0.08, 0.27) * np.cos(np.pi * along)
    outline = np.append(along + 1j * width, (along - 1j * width)[::-1]) * length * np.exp(1j * rng.uniform(0, np.pi))
    return (8 * (np.column_stack([outline.real, outline.imag]) + centre)).astype(np.int32)


def _overlap(shape: tuple[int, int], centre: Array, size: tuple[int, ...]) -> tuple[tuple[slice, ...], ...]:
    """Where a patch lies in the picture, and which part of the patch that is."""
    start = (centre[::-1] - np.array(size) / 2).astype(int)
    first = start.clip(0, shape)
    last = (start + size).clip(0, shape)
    return tuple(map(slice, first, last)), tuple(map(slice, (first - start).clip(0), (last - start).clip(0)))


def _direction(rng: np.random.Generator) -> Array:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def _ripe(image: Array) -> Array:
    hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
    return ((hue < 27) | (hue > 175)) & (saturation > 110) & (value > 60)


def _square(image: Array) -> Array:
    return cv2.resize(image, (CUT_SIDE, CUT_SIDE), interpolation=cv2.INTER_AREA)
