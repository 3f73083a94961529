"""Decides whether restored cells are evidence enough for an id. Log odds are in nats throughout."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.markers.families import Family

ODDS_OVER_RANDOM = 10.5  # a code word must be this much likelier than a random payload
DOUBT_IF_WEAK = 1.2  # weak codes cannot reach those odds; they must be read with less doubt than this
LEAD = 7.0  # over the next best code word or rotation
ODDS_IF_RAW = 7.0  # suffice to keep what the stock detector has decoded in the raw frame
DAMAGED_BIT = 4.0  # most that one cell counts against a stock detection: real tags get dirty


@dataclass(frozen=True)
class Decoding:
    id: int
    turns: int  # the upright marker's top left is this corner of the outline
    doubt: float  # minus the log probability that the cells are exactly this marker's
    lead: float
    hamming: int
    margin: float


@cache
def chance_of_match(layout: Family, hamming: int) -> float:
    """That a random payload comes within this many bits of a code word, in any rotation."""
    ids, bits = layout.codes.shape
    return float(4 * ids * sum(math.comb(bits, wrong) for wrong in range(hamming + 1)) / 2**bits)


def strength(layout: Family) -> float:
    """Log odds against a random payload being a code word: 17 for tag36h11, 3 for aruco_4x4_1000."""
    return -math.log(chance_of_match(layout, 0))


def is_weak(layout: Family) -> bool:
    return strength(layout) - ODDS_OVER_RANDOM < DOUBT_IF_WEAK


@cache
def _code_matrix(layout: Family) -> Array:
    return layout.codes.astype(np.float32)


@cache
def _turned_bit_cells(layout: Family) -> Array:
    numbers = np.arange(layout.cells**2).reshape(layout.cells, -1)
    return np.stack([np.rot90(numbers, turns)[layout.bit_cells] for turns in range(4)])


def decode(layout: Family, logits: Array) -> Decoding:
    """The likeliest code word, given (cells, cells) log odds of white."""
    payloads = logits.ravel()[_turned_bit_cells(layout)]
    scores = np.einsum("tb,ib->ti", payloads, _code_matrix(layout))  # BLAS would wake its threads for this
    turns, marker_id = divmod(int(scores.argmax()), len(layout.codes))
    runner_up, best = np.partition(scores.ravel(), -2)[-2:]
    agreement = np.where(layout.codes[marker_id], payloads[turns], -payloads[turns])
    border = np.where(layout.blank, logits, -logits)[layout.border]
    doubt = np.logaddexp(0, -agreement).sum() - border.clip(max=0).sum()
    margin = 127.5 * np.tanh(agreement / 2).mean()
    return Decoding(marker_id, turns, float(doubt), float(best - runner_up), int((agreement < 0).sum()), float(margin))


def is_convincing(layout: Family, decoding: Decoding) -> bool:
    if is_weak(layout):
        return decoding.doubt < DOUBT_IF_WEAK and decoding.hamming == 0 and decoding.lead > LEAD
    return decoding.doubt < strength(layout) - ODDS_OVER_RANDOM and decoding.lead > LEAD


def contradicts(layout: Family, logits: Array, marker_id: int) -> bool:
    """Whether upright cells speak against a stock detection."""
    against = np.where(layout.codes[marker_id], -logits[layout.bit_cells], logits[layout.bit_cells])
    return bool(
        np.logaddexp(0, against).clip(max=DAMAGED_BIT).sum() > max(strength(layout) - ODDS_IF_RAW, DAMAGED_BIT - 0.5)
    )
