"""Reads what `zoom` sees to be a marker and cannot decode: with the frame's blur measured and undone.

All markers of a frame share nearly one kernel. One that was measured on a marker serves only the others, since it
would bend that marker's pixels towards the word that was assumed.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import are_inside, parallelogram, same_place, side_of, stacked
from ghost_deblur_ros.markers import acceptance
from ghost_deblur_ros.markers.candidate import Candidate
from ghost_deblur_ros.markers.crops import CROP_FORMATS
from ghost_deblur_ros.markers.deconvolution import Deconvolved, cost_of
from ghost_deblur_ros.markers.families import Family, family
from ghost_deblur_ros.markers.kernels import WITNESSES, Kernel, kernel_of_markers, sharing_a_kernel, straight_kernel
from ghost_deblur_ros.markers.looks import PRESENT, Look, Zoom, look_at
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.proposals import Network, are_steep

LEAST_SMEAR = 0.2
USUAL_CELLS = 8  # a side; finer cells are lost under less smear
SHORTEST_BLUR = 3.0  # about px; where the markers that have been read show less, the unread places are clutter
HEAVY_SMEAR = 0.27  # of a marker that has been read
# Under milder blur, `zoom` is surer of a marker than of clutter, and draws it crisper:
LEAST_MILD_PRESENCE = 0.98
SOFTEST_MILD_LOOK = 0.02  # marker sides
MOST_KERNELS = 3  # for one place
MOST_LOOKS = 3  # with one kernel
HOPELESS = 0.4  # doubt per bit


@dataclass
class _Group:
    """Places that share a kernel."""

    guesses: dict[Candidate, Array]
    tried: set[frozenset[Marker]] = field(default_factory=set)  # each kernel's witnesses

    def unread(self, known: list[Marker]) -> list[Candidate]:
        """Not what lies on a known marker, which is that marker again or a part of it."""
        solid = stacked([marker.outline for marker in known if not family(marker.family).can_nest])
        is_taken = are_inside(stacked(list(self.guesses.values())).mean(1), solid)
        return [each for each, taken in zip(self.guesses, is_taken, strict=True) if not (taken or each.decoded)]

    def next_kernel(self, grey: Array, quads: Array, known: list[Marker]) -> Kernel | None:
        """Of the nearest markers; if there are none, or they have been tried, a straight one."""
        centre = quads.mean((0, 1))
        side = float(np.median(side_of(quads)))
        nearest = sorted(known, key=lambda marker: math.dist(marker.corners.mean(0), centre))[:WITNESSES]
        nearest = [marker for marker in nearest if not same_place(quads, marker.outline).any()]
        for witnesses in (nearest, []):
            if frozenset(witnesses) not in self.tried:
                self.tried.add(frozenset(witnesses))
                return kernel_of_markers(grey, witnesses, side) if witnesses else straight_kernel(grey, centre, side)
        return None


class HeavyBlur:
    def __init__(self, network: Network, layouts: list[Family]) -> None:
        self._zoom = Zoom(network, CROP_FORMATS["zoom_heavy"])
        self._layouts = layouts

    def read(self, grey: Array, candidates: list[Candidate], crops: int, has_time_for: Callable[[int], bool]) -> None:
        """Gives candidates new looks, and decodes those that it can. `has_time_for` takes a cost."""
        if not has_time_for(cost_of(1)):
            return
        known = known_markers(candidates)
        for group in _groups(candidates, known) * MOST_KERNELS:
            queue = group.unread(known)[: max(crops, 0)]
            quads = stacked([group.guesses[each] for each in queue])
            is_affordable = queue and has_time_for(cost_of(len(queue)))
            if is_affordable and (kernel := group.next_kernel(grey, quads, known)):
                for candidate in queue:
                    candidate.start_again(group.guesses[candidate])
                crops -= self._examine(grey, queue, kernel, crops)
                known += [each.decoded for each in queue if each.decoded]

    def _examine(self, grey: Array, queue: list[Candidate], kernel: Kernel, most_crops: int) -> int:
        """Returns the crops spent."""
        deconvolved = Deconvolved(grey, stacked([each.guess for each in queue]), kernel)
        spent = 0
        for turns in range(MOST_LOOKS):
            guesses = stacked([each.next_guess for each in queue])
            looks = look_at(self._zoom, grey, guesses, turns, self._layouts, deconvolved.cut(self._zoom.crop, guesses))
            spent += len(looks)
            for candidate, look in zip(queue, looks, strict=True):
                candidate.add(look)
                decodings = acceptance.read(candidate)
                has_hope = not candidate.decoded and any(each.doubt_per_bit <= HOPELESS for each in decodings)
                candidate.is_settled = not decodings or (look.is_well_placed and not has_hope)
            if not (queue := [each for each in queue if not each.is_settled][: most_crops - spent]):
                break
        return spent


def known_markers(candidates: list[Candidate]) -> list[Marker]:
    return [marker for each in candidates if (marker := each.decoded or each.raw_claim)]


def may_hide_markers(candidates: list[Candidate]) -> bool:
    """Whether the frame's blur may keep a marker from being read. Mild blur does so to steep ones."""
    known = known_markers(candidates)
    if not known:
        return any(each.looks and each.presence > PRESENT for each in candidates)
    if not _show_blur(known):
        return False
    has_steep_ones = bool(are_steep(stacked([marker.corners for marker in known])).any())
    return has_steep_ones or _show_heavy_blur(known) or any(group.unread(known) for group in _groups(candidates, known))


def _show_blur(markers: list[Marker]) -> bool:
    return any(marker.blur and marker.blur.smear * marker.side > SHORTEST_BLUR for marker in markers)


def _show_heavy_blur(markers: list[Marker]) -> bool:
    smears = (each.blur.smear * _fineness([family(each.family)]) for each in markers if each.blur)
    return _show_blur(markers) and max(smears) > HEAVY_SMEAR


def _fineness(layouts: Iterable[Family]) -> float:
    return max([1, *(layout.cells / USUAL_CELLS for layout in layouts)])


def _groups(candidates: list[Candidate], known: list[Marker]) -> list[_Group]:
    """Of the smeared markers that are unread. The largest are the easiest, and then help the others."""
    if known and not _show_blur(known):
        return []
    is_heavy = _show_heavy_blur(known)

    def is_smeared_marker(look: Look) -> bool:
        if look.blur.smear * _fineness(look.logits) <= LEAST_SMEAR:
            return False
        if known and not is_heavy:
            return look.presence > LEAST_MILD_PRESENCE and look.blur.softness < SOFTEST_MILD_LOOK
        return look.presence > (PRESENT if known else acceptance.SURELY_PRESENT)

    looks = {each: each.surest_look for each in candidates if each.looks and not (each.decoded or each.raw_claim)}
    smeared = [each for each, look in looks.items() if is_smeared_marker(look)]
    guesses = stacked([parallelogram(looks[each].outline) for each in smeared])
    return [_Group({smeared[index]: guesses[index] for index in group}) for group in sharing_a_kernel(guesses)]
