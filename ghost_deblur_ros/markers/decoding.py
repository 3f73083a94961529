"""Soft decoding: the likeliest code word for cells that are known only as log odds, in nats."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.families import Family

UNKNOWN = 1.1  # log odds under which a cell is not three times likelier one shade than the other


@dataclass(frozen=True)
class Decoding:
    layout: Family
    id: int
    turns: int  # the upright marker's top left is this corner of the outline
    doubt: float  # minus the log probability that the cells are exactly this marker's
    lead: float  # log odds over the next best code word or rotation
    hamming: int  # cells that lean against the word
    corrected: int  # those of them that are not simply unknown
    margin: float

    @property
    def doubt_per_bit(self) -> float:
        return self.doubt / int(self.layout.codes.shape[1])


def decode(layout: Family, logits: Array) -> list[Decoding]:
    """Takes (n, cells, cells) log odds of white."""
    rows = np.arange(len(logits))
    payloads = logits.reshape(len(rows), -1)[:, _turned_bit_cells(layout)]
    scores = (payloads @ _code_matrix(layout)).reshape(len(rows), -1)
    best = scores.argmax(1)
    best_scores = scores[rows, best]
    scores[rows, best] = -np.inf
    leads = best_scores - scores.max(1)

    turns, ids = np.divmod(best, len(layout.codes))
    agreement = np.where(layout.codes[ids], payloads[rows, turns], -payloads[rows, turns])
    border = np.where(layout.blank, logits, -logits)[:, layout.border]
    doubts = np.logaddexp(0, -agreement).sum(1) - np.minimum(border, 0).sum(1)
    margins = 127.5 * np.tanh(agreement / 2).mean(1)
    columns = ids, turns, doubts, leads, (agreement < 0).sum(1), (agreement < -UNKNOWN).sum(1), margins
    return [Decoding(layout, *row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def words_that_fit(layout: Family, pattern: Array, is_known: Array) -> int:
    """How many code words, in any rotation, agree with the pattern on the known cells."""
    turned = _turned_bit_cells(layout)
    differs = (pattern.ravel()[turned][:, None] != layout.codes) & is_known.ravel()[turned][:, None]
    return int((~differs.any(2)).sum())


@cache
def _code_matrix(layout: Family) -> Array:
    return np.ascontiguousarray(layout.codes.T, np.float32)


@cache
def _turned_bit_cells(layout: Family) -> Array:
    numbers = np.arange(layout.cells**2).reshape(layout.cells, -1)
    return np.stack([np.rot90(numbers, turns)[layout.bit_cells] for turns in range(4)])
