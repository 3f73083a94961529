"""A stock of sheets on the training device, and where the squares on them come to lie in scenes."""

from dataclasses import dataclass, fields
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, same_place, transformed
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.sheets import TEXELS, Sheet, random_sheet

BLANK = 0  # the sheet that covers nothing


@dataclass(frozen=True)
class Squares:
    """Markers and decoys, one in each row of every field."""

    scenes: Array
    prints: Array  # which of the batch's printed sheets it is on
    boxes: Array  # its left, top and side there, in texels
    is_marker: Array
    to_scene: Array  # homographies from the unit square
    hidden: Array  # share of it that is covered or out of view
    weights: Array  # lower on a board, so that boards do not crowd out single markers

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, rows: Array) -> "Squares":
        return Squares(*(getattr(self, each.name)[rows] for each in fields(self)))

    @cached_property
    def quads(self) -> Array:
        return transformed(self.to_scene, UNIT_SQUARE)

    def have_marker_at(self, scenes: Array, quads: Array) -> Array:
        asked, markers = np.nonzero((scenes[:, None] == self.scenes) & self.is_marker)
        return np.bincount(asked, same_place(quads[asked], self.quads[markers]), len(quads)) > 0


class SheetStock:
    """Drawing a sheet is slow, so each is drawn once, and gets new payloads whenever it is printed."""

    def __init__(self, count: int, device: torch.device) -> None:
        rng = np.random.default_rng(0)
        sheets = [Sheet(16), *(random_sheet(rng) for _ in range(count))]
        self.marker_texels = np.array([sheet.marker_texels for sheet in sheets])
        self._covers = np.stack([sheet.paper for sheet in sheets])
        self._paper = torch.from_numpy(self._covers).to(device)
        self._white = torch.from_numpy(np.stack([sheet.white for sheet in sheets])).to(device)
        self._bits = torch.from_numpy(np.stack([sheet.bits for sheet in sheets])).to(device)
        self._most_bits = int(self._bits.max())
        self._squares = np.zeros((len(sheets), max(len(sheet.squares) for sheet in sheets), 4), int)
        for rows, sheet in zip(self._squares, sheets, strict=True):
            rows[: len(sheet.squares)] = np.reshape(sheet.squares, (-1, 4))

    def __len__(self) -> int:
        return len(self.marker_texels)

    def printed(self, sheets: Array, sampler: Sampler) -> Tensor:
        """(n, 2, TEXELS, TEXELS): whiteness and coverage."""
        rows = sampler.indices(sheets)
        bits = self._bits[rows].long()
        payloads = sampler.noise((len(sheets), self._most_bits + 1)) > 0
        white = torch.where(bits > 0, payloads.gather(1, bits.flatten(1)).view_as(bits), self._white[rows])
        return torch.stack([white, self._paper[rows]], 1).float()

    def squares(self, sheets: Array, placements: Array, side: int) -> Squares:
        """Those in view, for (layers, scenes) sheets, the lowest layer first."""
        is_there = self._squares[sheets, :, 2] > 0
        layers, scenes, numbers = np.nonzero(is_there)
        left, top, size, is_marker = self._squares[sheets[layers, scenes], numbers].T
        to_sheet = np.zeros((len(size), 3, 3))
        to_sheet[:, 0, 0] = to_sheet[:, 1, 1] = size
        to_sheet[:, :, 2] = np.column_stack([left, top, np.ones(len(size))])
        to_scene = placements[layers, scenes] @ to_sheet

        probes = transformed(to_scene, np.vstack([UNIT_SQUARE, UNIT_SQUARE / 2 + 0.25]))
        is_hidden = ((probes < 0) | (probes > side - 1)).any(2)
        for layer, to_texels in enumerate(np.linalg.inv(placements)):
            columns, rows = transformed(to_texels[scenes], probes).clip(0, TEXELS - 1).astype(int).T
            is_hidden |= (self._covers[sheets[layer, scenes], rows, columns] & (layers < layer)).T
        hidden = is_hidden.mean(1)
        weights = is_there.sum(2)[layers, scenes] ** -0.6
        prints = layers * sheets.shape[1] + scenes
        boxes = np.column_stack([left, top, size])
        return Squares(scenes, prints, boxes, is_marker > 0, to_scene, hidden, weights)[hidden < 1]


@cache
def sheet_stock(count: int, device: torch.device) -> SheetStock:
    return SheetStock(count, device)
