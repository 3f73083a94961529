"""A place in one frame that may hold a marker, with all that is known of it so far."""

from dataclasses import dataclass, field

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import parallelogram, scaled
from ghost_deblur_ros.markers.decoding import Decoding, decode
from ghost_deblur_ros.markers.looks import PRESENT, Look
from ghost_deblur_ros.markers.marker import Marker


@dataclass(frozen=True)
class Track:
    """What earlier frames say of a place. It decides when the place is looked at, and never gives an id or a corner."""

    marker: Marker | None = None  # the last one accepted here
    was_crisp: bool = False  # the stock detector needed no help with it in the last frame
    unseen: int = 0  # frames since a marker was accepted or proposed here
    waited: int = 0  # frames in a row in which it missed its turn
    failures: int = 0  # turns that gave nothing, at a place that never had a marker
    rest: int = 0  # frames until its next turn, under a deadline


@dataclass(eq=False)
class Candidate:
    guess: Array  # (4, 2) outline
    spare_guess: Array | None = None  # to start again from, if the first leads nowhere
    logit: float | None = None  # the finder's, if it proposed this place
    track: Track = Track()
    claim: Marker | None = None  # what a stock detector says is here
    looks: list[Look] = field(default_factory=list)
    crops: int = 0  # spent on it, from either guess
    decoded: Marker | None = None  # what the looks prove is here
    is_settled: bool = False  # a further look would add nothing

    def start_again(self, guess: Array) -> None:
        self.guess = guess
        self.spare_guess = None
        self.looks = []
        self.is_settled = False

    def add(self, look: Look) -> None:
        self.looks.append(look)
        self.crops += 1
        self.decoded = None

    @property
    def next_guess(self) -> Array:
        """An outline that is far from its guess is rough, and its perspective is the least sure part of it."""
        last = self.looks[-1] if self.looks else None
        if last is None or last.presence < PRESENT:
            return self.guess
        return last.outline if last.is_well_placed else parallelogram(last.outline)

    @property
    def surest_look(self) -> Look:
        return max(reversed(self.looks), key=lambda look: round(look.presence, 1))

    @property
    def raw_claim(self) -> Marker | None:
        return self.claim if self.claim and self.claim.source == "raw" else None

    @property
    def is_expected(self) -> bool:
        """Whether a stock detector sees a marker here, or the place gave one at its last turn."""
        return bool(self.claim or (self.track.marker and self.track.unseen <= self.track.waited))

    @property
    def best_looks(self) -> list[Look]:
        """The last one, and the earlier ones of the same network that were cut from a good guess."""
        *earlier, last = self.looks
        return [*(look for look in earlier if look.is_well_placed and look.zoom is last.zoom), last]

    @property
    def presence(self) -> float:
        looks = self.best_looks
        return sum(look.presence for look in looks) / len(looks)

    @property
    def outline(self) -> Array:
        first, *others = self.best_looks
        return sum((look.outline for look in others), first.outline) / (1 + len(others))

    def decodings(self) -> list[Decoding]:
        """One for each family, from its best looks together."""
        looks = self.best_looks
        if len(looks) == 1:
            return list(looks[0].decodings.values())
        return [decode(each, np.mean([look.logits[each] for look in looks], 0)[None])[0] for each in looks[0].logits]

    def read_as(self, decoding: Decoding) -> Marker:
        layout = decoding.layout
        upright = self.outline[[(corner + decoding.turns) % 4 for corner in range(4)]]
        corners = scaled(upright, layout.corner_cells / layout.cells)
        blur = self.looks[-1].blur
        return Marker(layout.name, decoding.id, corners, decoding.corrected, decoding.margin, "second_look", blur=blur)
