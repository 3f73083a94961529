"""The second look: restores crops of doubtful places and decodes them, within a count of crops per frame."""

from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import parallelogram, scaled
from ghost_deblur_ros.markers import evidence
from ghost_deblur_ros.markers.families import Family, family
from ghost_deblur_ros.markers.looks import Look, look_at
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.proposals import Network

MOST_LOOKS = 3
WELL_PLACED = 0.12  # marker sides; a crop further off than this is cut again
PRESENT, SURELY_PRESENT = 0.5, 0.9
HOPELESS = 0.45  # doubt per bit; a coin has 0.69


@dataclass(eq=False)
class Place:
    guess: Array
    claim: Marker | None = None  # what a stock detector says is here
    looks: list[Look] = field(default_factory=list)
    read: Marker | None = None  # what the looks prove is here

    @property
    def is_raw(self) -> bool:
        return self.claim is not None and self.claim.source == "raw"

    @property
    def best_looks(self) -> list[Look]:
        return [look for look in self.looks[:-1] if look.guess_error < WELL_PLACED] + self.looks[-1:]

    @property
    def presence(self) -> float:
        return fmean(look.presence for look in self.best_looks)

    @property
    def outline(self) -> Array:
        return np.mean([look.outline for look in self.best_looks], 0)

    @property
    def next_guess(self) -> Array:
        """An outline that is far from its guess is rough, and its perspective is the least sure part of it."""
        if not self.looks:
            return self.guess
        last = self.looks[-1]
        return last.outline if last.guess_error < WELL_PLACED else parallelogram(last.outline)

    def logits(self, layout: Family) -> Array:
        return np.mean([look.logits(layout.cells) for look in self.best_looks], 0)

    def upholds_claim(self) -> bool:
        assert self.claim is not None
        layout = family(self.claim.family)
        return any(
            look.presence > PRESENT and not evidence.contradicts(layout, look.logits(layout.cells), self.claim.id)
            for look in self.looks
        )


def examine(zoom: Network, grey: Array, places: list[Place], layouts: list[Family], max_crops: int) -> None:
    """Looks at the places, the first ones first, and again at those that stay open."""
    open_places = places[: max(1, max_crops * 2 // 3)]
    for number in range(MOST_LOOKS):
        open_places = open_places[:max_crops]
        if not open_places:
            return
        max_crops -= len(open_places)
        guesses = [place.next_guess for place in open_places]
        for place, look in zip(open_places, look_at(zoom, grey, guesses, number), strict=True):
            place.looks.append(look)
        open_places = [place for place in open_places if not _settle(place, layouts)]


def _settle(place: Place, layouts: list[Family]) -> bool:
    """Reads the place from its looks so far, and says whether another look would add nothing."""
    place.read, last = None, place.looks[-1]
    if last.presence < PRESENT:
        return place.claim is None or len(place.looks) > 1
    decodings = [(layout, evidence.decode(layout, place.logits(layout))) for layout in layouts]
    proven = [(layout, decoding) for layout, decoding in decodings if _is_proven(place, layout, decoding)]
    if proven:
        layout, decoding = min(proven, key=lambda each: each[1].doubt - evidence.strength(each[0]))
        corners = scaled(np.roll(place.outline, -decoding.turns, 0), layout.corner_cells / layout.cells)
        place.read = Marker(
            layout.name, decoding.id, corners, decoding.hamming, decoding.margin, "second_look", 0, last.fuzz
        )
        if place.claim and (place.claim.family, place.claim.id, 0) == (layout.name, decoding.id, decoding.turns):
            place.read = replace(
                place.claim, corners=corners, hamming=min(place.claim.hamming, decoding.hamming), fuzz=last.fuzz
            )
        return last.guess_error < WELL_PLACED
    hopeless = all(decoding.doubt > HOPELESS * layout.codes.shape[1] for layout, decoding in decodings)
    return hopeless and (len(place.looks) > 1 or (last.presence < SURELY_PRESENT and place.claim is None))


def _is_proven(place: Place, layout: Family, decoding: evidence.Decoding) -> bool:
    if not evidence.is_convincing(layout, decoding):
        return False
    if not evidence.is_weak(layout):
        return place.presence > PRESENT
    # A weak code needs a second witness: another look, or the stock detector on the raw pixels.
    witnesses = [evidence.decode(layout, look.logits(layout.cells)) for look in place.looks]
    agreeing = sum((each.id, each.turns, each.hamming) == (decoding.id, decoding.turns, 0) for each in witnesses)
    claim = place.claim
    agreeing += claim is not None and (claim.source, claim.family, claim.id) == ("raw", layout.name, decoding.id)
    return agreeing > 1 and place.presence > SURELY_PRESENT and place.looks[-1].has_grid(layout.cells)
