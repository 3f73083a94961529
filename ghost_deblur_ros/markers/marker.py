"""A marker as seen in one frame."""

import math
from dataclasses import dataclass
from typing import Literal

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import scaled
from ghost_deblur_ros.markers.families import family

Source = Literal["raw", "restored", "second_look"]

CRISP_EDGE = 0.042  # edge width in marker sides: a third of a cell of tag36h11
CRISP_LARGE_EDGE = 0.02  # the same beyond the 2 px that any lens spreads an edge over
SHARP_SMEAR = 0.08  # beyond it, the second look knows the edges better than the raw pixels do


@dataclass(frozen=True)
class Blur:
    """What the second look measured of a marker's blur, which makes its corners uncertain."""

    softness: float  # of the edges that the zoom network drew, in marker sides
    smear: float  # one minus the correlation of the raw pixels with the restored ones
    is_coarse: bool = False  # measured by `zoom_lite`

    @property
    def is_sharp(self) -> bool:
        return self.smear < SHARP_SMEAR


@dataclass(frozen=True, eq=False)
class Marker:
    family: str
    id: int
    corners: Array  # (4, 2): top left, top right, bottom right, bottom left of the upright marker
    hamming: int = 0  # corrected bits
    margin: float = 0.0  # grey levels between a typical bit and the threshold
    source: Source = "raw"  # "raw" if the stock detector finds it without any restoration
    edge_width: float = 0.0  # px from black to white across its softest raw edge, if a stock detector found it
    blur: Blur | None = None  # if the corners are the second look's
    misfit: float = 0.0  # px by which its worst side missed the raw edge, if a stock detector found it
    doubt: float = 0.0  # px, one standard deviation that a blemish adds to its corners
    saddle_error: float | None = None  # px, if its corners are an AprilGrid's saddle points

    @property
    def side(self) -> float:
        """Of a square of equal area, in px: `geometry.side_of` without NumPy's overhead for one quad."""
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = self.corners.tolist()
        return math.sqrt(abs((x2 - x0) * (y3 - y1) - (y2 - y0) * (x3 - x1)) / 2)

    @property
    def is_crisp(self) -> bool:
        """Whether its raw edges place the corners better than a restored crop would."""
        side = self.side
        return self.source == "raw" and self.edge_width < min(CRISP_EDGE * side, CRISP_LARGE_EDGE * side + 2)

    @property
    def outline(self) -> Array:
        """The whole printed square, which for the newer AprilTags reaches beyond the corners."""
        layout = family(self.family)
        return scaled(self.corners, layout.cells / layout.corner_cells)
