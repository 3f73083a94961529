"""A marker as seen in one frame."""

from dataclasses import dataclass
from typing import Literal

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import scaled
from ghost_deblur_ros.markers.families import family

Source = Literal["raw", "restored", "second_look"]


@dataclass(frozen=True)
class Fuzz:
    """What makes a restored outline uncertain."""

    softness: float  # of the edges that the zoom network drew, in marker sides
    smear: float  # one minus the correlation of the raw pixels with the restored ones


@dataclass(frozen=True, eq=False)
class Marker:
    family: str
    id: int
    corners: Array  # (4, 2): top left, top right, bottom right, bottom left of the upright marker
    hamming: int = 0  # corrected bits
    margin: float = 0.0  # grey levels between a typical bit and the threshold
    source: Source = "raw"  # "raw" if the stock detector finds it without any restoration
    edge_width: float = 0.0  # px from black to white across its softest raw edge, if a stock detector found it
    fuzz: Fuzz | None = None  # if the corners are the second look's

    @property
    def outline(self) -> Array:
        """The whole printed square, which for the newer AprilTags reaches beyond the corners."""
        layout = family(self.family)
        return scaled(self.corners, layout.cells / layout.corner_cells)
