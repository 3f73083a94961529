"""Every rule by which an id is reported. Log odds are in nats.

"Tuned" numbers were set between what scripts/false_ids.py and the real pictures of docs/benchmarks.md allow: looser
lets wrong ids through, and stricter loses true ones. Run both after changing one, or after retraining a network.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import first_at_each_place, overhang, stacked
from ghost_deblur_ros.markers import blemishes
from ghost_deblur_ros.markers.candidate import Candidate
from ghost_deblur_ros.markers.decoding import Decoding
from ghost_deblur_ros.markers.families import ARUCO_DICTIONARIES, Family, family
from ghost_deblur_ros.markers.libapriltag import APRILGRID
from ghost_deblur_ros.markers.looks import PRESENT, Look
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.reblur import explained_share
from ghost_deblur_ros.markers.saddles import has_corner_squares
from ghost_deblur_ros.settings import Settings

# For a stock detection, by the chance that a random payload would decode as well:
CERTAIN = 1e-7  # needs no check; admits tag36h11 without a corrected bit (3e-8), but not with one (1e-6)
CAN_GO_UNCHECKED = 1e-4  # if time runs out; admits tag36h11 with two corrected bits (2e-5), and no 4x4 code
# The same, with the second look off:
ENOUGH_IF_RAW = 1e-2  # admits tag25h9 with two corrected bits (1e-3), but not tag16h5 with one (3e-2)
ENOUGH_IF_RESTORED = 1e-5  # restored clutter decodes more often; admits tag36h11 with one corrected bit
LEAST_RESTORED_MARGIN = 10  # grey levels; tuned

# For what the second look decodes:
SURELY_PRESENT = 0.9  # asked of a weak code, whose bits prove less; tuned
ODDS_OVER_RANDOM = 10.5  # the code word is 36,000 times likelier than a random payload; tuned
LEAD = 7.0  # and 1,000 times likelier than any other word or rotation; tuned
DOUBT_IF_WEAK = 1.2  # a weak code cannot reach those odds, so all its cells must be right with a chance of 30%; tuned
GRIDS = (6, 7, 8, 9, 10)  # cells a side of the families in use, any of which a weak code may be misread from
GRID_TOLERANCE = 0.08  # purity by which another grid may fit better; tuned
MUST_BE_IN_VIEW = 2 / 3  # of a marker's side, about its middle: a 4x4 payload, or the middles of tag36h11's cells

# For a stock detection that the second look checks but cannot decode:
ODDS_IF_RAW = 7.0  # over a random payload; less than above, since the raw pixels have decoded too; tuned
DAMAGED_BIT = 4.0  # most that one cell counts against it, since real tags get dirty; tuned
LEAST_EXPLAINED = 0.93  # share of the raw pixels' variance, by its pattern blurred again; tuned
SMALLEST_CELL = 2.5  # px; any smaller speck is some pattern, blurred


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


def is_certain(claim: Marker) -> bool:
    return claim.source == "raw" and _chance(claim) < CERTAIN


def must_be_checked(candidate: Candidate) -> bool:
    """Whatever the deadline: a doubtful stock detection, unless the last frame had the same id at this place."""
    claim = candidate.raw_claim
    track = candidate.track
    if claim is None or _chance(claim) < CAN_GO_UNCHECKED:
        return False
    return not (track.marker and track.unseen == 0 and _same_id(track.marker, claim))


def read(candidate: Candidate) -> list[Decoding]:
    """Decodes its looks for each family. The strongest decoding that is evidence enough becomes its marker."""
    decodings = candidate.decodings() if candidate.looks[-1].presence > PRESENT else []
    if enough := [decoding for decoding in decodings if _is_proven(candidate, decoding)]:
        candidate.decoded = candidate.read_as(min(enough, key=lambda each: each.doubt - strength(each.layout)))
    return decodings


def agree(claim: Marker, decoded: Marker) -> bool:
    """On the id, and on which corner is the first."""
    return _same_id(claim, decoded) and math.dist(claim.corners[0], decoded.corners[0]) < claim.side / 2


def outcome(candidate: Candidate, grey: Array, hurry: bool) -> Marker | None:
    """What to report of a candidate, however far its looks have come."""
    claim = candidate.claim
    decoded = candidate.decoded
    if candidate.raw_claim and not _holds_in_raw_pixels(candidate, candidate.raw_claim, grey, hurry):
        return None
    is_confirmation = candidate.raw_claim and decoded and agree(candidate.raw_claim, decoded)
    if decoded and not is_confirmation and not _holds_in_raw_pixels(candidate, decoded, grey, hurry):
        decoded = None
    if claim and decoded and agree(claim, decoded):
        placed = claim if claim.is_crisp else replace(claim, corners=decoded.corners, blur=decoded.blur)
        return replace(placed, hamming=min(claim.hamming, decoded.hamming))
    if decoded or claim is None or claim.source != "raw":
        return decoded
    if is_certain(claim):
        return claim
    if candidate.is_settled or (candidate.looks and must_be_checked(candidate)):
        return claim if _is_upheld(claim, candidate.looks, grey) else None
    return claim if not must_be_checked(candidate) or stands_unchecked(claim) else None


def stands_unchecked(claim: Marker) -> bool:
    """Without a second look, a weak code must have no corrected bits."""
    if claim.source == "raw":
        return claim.hamming == 0 or claim.family in ARUCO_DICTIONARIES or _chance(claim) < ENOUGH_IF_RAW
    enough = ENOUGH_IF_RAW if claim.hamming == 0 else ENOUGH_IF_RESTORED
    return _chance(claim) < enough and claim.margin > LEAST_RESTORED_MARGIN


def in_view(outlines: Array, shape: tuple[int, ...]) -> Array:
    middles = outlines.mean(1, keepdims=True)
    return overhang(middles + MUST_BE_IN_VIEW * (outlines - middles), shape) == 0


def one_per_place(found: list[Marker], shape: tuple[int, ...]) -> list[Marker]:
    """Two candidates can slide onto the same marker. The stock detector's word stands, or else the stronger."""
    visible = in_view(stacked([marker.outline for marker in found]), shape).tolist()
    found = [marker for marker, is_visible in zip(found, visible, strict=True) if is_visible or marker.source == "raw"]
    found.sort(key=lambda marker: (marker.source != "raw", _chance(marker)))
    return [found[index] for index in first_at_each_place(stacked([marker.outline for marker in found]))]


def is_wanted(marker: Marker, settings: Settings) -> bool:
    """The user's filters come last, so that an unlisted id is never mistaken for a listed one."""
    allowed = settings.markers.allowed_ids
    few_corrections = marker.family in ARUCO_DICTIONARIES or marker.hamming <= settings.detector.max_hamming
    return few_corrections and (not allowed or marker.id in allowed)


def _chance(marker: Marker) -> float:
    return chance_of_match(family(marker.family), marker.hamming)


def _same_id(first: Marker, second: Marker) -> bool:
    return (first.family, first.id) == (second.family, second.id)


def _is_proven(candidate: Candidate, decoding: Decoding) -> bool:
    layout = decoding.layout
    if decoding.lead <= LEAD:
        return False
    if not is_weak(layout):
        return decoding.doubt < strength(layout) - ODDS_OVER_RANDOM and candidate.presence > PRESENT
    return (
        decoding.doubt < DOUBT_IF_WEAK
        and decoding.hamming == 0
        and candidate.presence > SURELY_PRESENT
        and _witnesses(candidate, decoding) >= 2
        and _has_grid(candidate.looks[-1], layout.cells)
    )


def _witnesses(candidate: Candidate, decoding: Decoding) -> int:
    """The looks that read this very word by themselves, and the stock detector on the raw pixels."""
    alone = (look.decodings[decoding.layout] for look in candidate.looks if look.zoom is candidate.looks[-1].zoom)
    looks = sum((each.id, each.turns, each.hamming) == (decoding.id, decoding.turns, 0) for each in alone)
    claim = candidate.raw_claim
    return looks + (claim is not None and (claim.family, claim.id) == (decoding.layout.name, decoding.id))


def _has_grid(look: Look, cells: int) -> bool:
    own, *others = look.purities([cells, *GRIDS])
    return own > max(others) - GRID_TOLERANCE


def _holds_in_raw_pixels(candidate: Candidate, marker: Marker, grey: Array, hurry: bool) -> bool:
    """An id that was at this place before is not checked again, unless it needs correcting and there is time."""
    if candidate.track.marker and _same_id(candidate.track.marker, marker) and (hurry or marker.hamming == 0):
        return True
    is_easily_mistaken = chance_of_match(family(marker.family), 0) > CAN_GO_UNCHECKED
    if marker.source == "raw":
        return not (is_easily_mistaken and blemishes.is_in_doubt_under_glare(marker, grey))
    look = candidate.looks[-1]
    if look.deconvolved is not None:  # these checks allow for blur of about a cell
        grey = look.deconvolved
        marker = replace(marker, corners=look.in_crop(marker.corners))
    if is_easily_mistaken:
        return not blemishes.is_in_doubt(marker, grey)
    if marker.family == APRILGRID:
        return has_corner_squares(grey, marker)
    return not blemishes.has_wide_border(look, marker, grey)


def _is_upheld(claim: Marker, looks: list[Look], grey: Array) -> bool:
    layout = family(claim.family)
    if any(look.presence > PRESENT and not _contradicts(look.logits[layout], layout, claim.id) for look in looks):
        return True
    is_large_enough = claim.side >= SMALLEST_CELL * layout.corner_cells
    return is_large_enough and explained_share(grey, claim.outline, layout.pattern(claim.id)) > LEAST_EXPLAINED


def _contradicts(logits: Array, layout: Family, marker_id: int) -> bool:
    against = np.where(layout.codes[marker_id], -logits[layout.bit_cells], logits[layout.bit_cells])
    doubt = np.logaddexp(0, against).clip(max=DAMAGED_BIT).sum()
    return bool(doubt > max(strength(layout) - ODDS_IF_RAW, DAMAGED_BIT - 0.5))
