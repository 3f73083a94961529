"""Teaches a zoom network to restore the marker in a roughly placed crop, and to say when there is none."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homographies, homography, transformed
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.networks import load_network
from ghost_deblur_ros.markers import quad_encoding
from ghost_deblur_ros.markers.crops import CROP_FORMATS, CropFormat
from ghost_deblur_ros.markers.proposals import LEAST_LOGIT
from ghost_deblur_ros.tools.synthesis import warping
from ghost_deblur_ros.tools.synthesis.printed import Squares
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import MarkerScenes
from ghost_deblur_ros.tools.training.finder_task import as_the_finder_sees
from ghost_deblur_ros.tools.training.kernel_estimates import deconvolved

Places = tuple[Array, Array]  # scenes, and a quad in each

EMPTY_SHARE = 0.12
MINED_SHARE = 0.08  # of examples are the finder's false proposals
TEACHER_SHARE = 0.5  # of a marker's target; the rest is the truth
STEEP_SHARE = 0.15  # of guesses miss the marker's tilt, as the finder's do at a steep one
MIRROR = np.array([[0, 1], [1, 0]])


class ZoomTask:
    """With a `teacher`, the targets take in its doubt. The finder's false proposals are hard negatives."""

    def __init__(self, role: str, device: torch.device, teacher: nn.Module | None = None) -> None:
        self._crop = CROP_FORMATS[role]
        self._is_heavy = role == "zoom_heavy"
        self._finder = load_network(find_checkpoint("finder")).to(device)
        self._teacher = teacher
        self._false_proposals = WeakKeyDictionary[MarkerScenes, Places]()

    @torch.no_grad()
    def examples(self, scenes: MarkerScenes, view: int, sampler: Sampler) -> tuple[Tensor, ...]:
        """Each view of the same scenes draws other markers and other errors of placement."""
        count = len(scenes.blurred)
        markers, (empty_scenes, empty_quads) = self._drawn(scenes, sampler.rng)
        errors = _placement_errors(count, sampler.rng)
        to_scenes = np.concatenate([markers.to_scene, homographies(UNIT_SQUARE, empty_quads)]) @ errors
        chosen = np.concatenate([markers.scenes, empty_scenes])
        pixels = (scenes.blurred + 1) * 127.5
        if self._is_heavy:
            pixels = torch.cat([pixels, deconvolved(scenes, sampler)], 1)
        pixels = pixels[sampler.indices(chosen)]

        def cut(crop: CropFormat) -> Tensor:
            at = warping.places(sampler.tensor(to_scenes @ homography(crop.marker, UNIT_SQUARE)), crop.side)
            return warping.sampled(pixels, at, "bicubic").clamp(0, 255).round()

        target = pixels.new_zeros(count, 2, self._crop.side, self._crop.side)
        target[: len(markers)] = _targets(markers, scenes.prints, errors[: len(markers)], self._crop, sampler)
        if self._teacher:
            taught = self._teacher((cut(CROP_FORMATS["zoom"]) - 128) / 127.5).sigmoid()
            share = TEACHER_SHARE * target.amax((1, 2, 3), keepdim=True)
            target = torch.lerp(target, F.adaptive_avg_pool2d(taught, self._crop.side), share)
        return (cut(self._crop) - 128) / 127.5, target

    @staticmethod
    def loss(output: Tensor, target: Tensor) -> Tensor:
        weight = torch.stack([2.5 * target[:, 1], torch.ones_like(target[:, 1])], 1)
        return F.binary_cross_entropy_with_logits(output, target, weight)

    def _drawn(self, scenes: MarkerScenes, rng: np.random.Generator) -> tuple[Squares, Places]:
        """Markers, and places without one: together as many as there are scenes."""
        count = len(scenes.blurred)
        squares = scenes.squares
        visibility = np.select([squares.hidden < 0.05, squares.hidden < 0.3], [1, 0.25])
        weights = squares.is_marker * squares.weights * visibility
        wanted, mined, _ = rng.multinomial(count, [1 - MINED_SHARE - EMPTY_SHARE, MINED_SHARE, EMPTY_SHARE])
        drawn = rng.choice(len(squares), wanted, p=weights / weights.sum()) if weights.any() else np.zeros(0, int)
        if scenes not in self._false_proposals:
            self._false_proposals[scenes] = _false_proposals(self._finder, scenes)
        found = [_some(self._false_proposals[scenes], mined, rng)]
        while missing := count - len(drawn) - sum(len(in_scenes) for in_scenes, _ in found):
            found.append(_some(_places_without_marker(scenes, 2 * missing, rng), missing, rng))
        in_scenes, quads = map(np.concatenate, zip(*found, strict=True))
        return squares[drawn], (in_scenes, quads)


def _some(places: Places, most: int, rng: np.random.Generator) -> Places:
    chosen = rng.permutation(len(places[0]))[:most]
    return places[0][chosen], places[1][chosen]


def _placement_errors(count: int, rng: np.random.Generator) -> Array:
    """From a guess's unit square to the true one: off in place, size, angle and shape, and starting at any corner."""
    error = rng.uniform(0.1, 1, (count, 1))
    size = np.exp(np.clip(rng.normal(0, 0.11 * error), -0.2, 0.25))
    angle = rng.normal(0, 0.13 * error[:, 0]) + rng.integers(4, size=count) * np.pi / 2
    is_steep = rng.random((count, 1)) < STEEP_SHARE
    shear = rng.normal(0, 1, (count, 2, 2)) * np.where(is_steep, 0.12, 0.055 * error)[..., None]
    linear = size[..., None] * warping.rotations(angle) + shear.clip(-0.25, 0.25)
    linear = np.where(rng.random((count, 1, 1)) < 0.5, linear, linear @ MIRROR)
    centres = 0.5 + rng.normal(0, 0.06, (count, 2)) * error
    perspective = rng.normal(0, 1, (count, 2)) * np.where(is_steep, 0.18, 0.04 * error)
    return warping.about(0.5, linear, centres, perspective.clip(-0.35, 0.35))


def _false_proposals(finder: nn.Module, scenes: MarkerScenes) -> Places:
    heat = finder(as_the_finder_sees(scenes.blurred)).permute(0, 2, 3, 1)
    is_proposed = heat[..., 0] > LEAST_LOGIT
    in_scenes, rows, columns = is_proposed.nonzero().cpu().numpy().T
    quads = quad_encoding.decode(heat[is_proposed][:, 1:].cpu().numpy(), quad_encoding.cell_centres(rows, columns))
    return _off_the_markers(scenes, in_scenes, quads)


def _places_without_marker(scenes: MarkerScenes, count: int, rng: np.random.Generator) -> Places:
    """Decoys, parts of markers, the gaps between them, or anywhere."""
    squares = scenes.squares
    in_scenes = rng.integers(len(scenes.blurred), size=count)
    quads = (UNIT_SQUARE - 0.5) * np.exp(rng.uniform(2, 4, (count, 1, 1)))
    quads += rng.uniform(0, scenes.blurred.shape[-1], (count, 1, 2))
    kind = rng.random(count)
    if len(squares):
        near = squares[rng.integers(len(squares), size=count)]
        shifted = (UNIT_SQUARE - 0.5) * np.exp(rng.uniform(-0.9, 0.6, (count, 1, 1)))
        shifted += rng.normal(0.5, 0.45, (count, 1, 2))
        in_scenes[kind < 0.65] = near.scenes[kind < 0.65]
        quads[kind < 0.65] = transformed(near.to_scene, shifted)[kind < 0.65]
    if len(decoys := squares[~squares.is_marker & (squares.hidden < 0.3)]):
        decoys = decoys[rng.integers(len(decoys), size=(kind < 0.45).sum())]
        in_scenes[kind < 0.45] = decoys.scenes
        quads[kind < 0.45] = decoys.quads
    return _off_the_markers(scenes, in_scenes, quads)


def _off_the_markers(scenes: MarkerScenes, in_scenes: Array, quads: Array) -> Places:
    is_free = ~scenes.squares.have_marker_at(in_scenes, quads)
    return in_scenes[is_free], quads[is_free]


def _targets(markers: Squares, prints: Tensor, errors: Array, crop: CropFormat, sampler: Sampler) -> Tensor:
    """(n, 2, side, side): the sharp pattern, and the share of each pixel that lies on the marker."""
    on_square = warping.places(sampler.tensor(errors @ homography(crop.marker, UNIT_SQUARE)), crop.side)
    inside = ((0.5 - (on_square - 0.5).abs()) * crop.marker_side + 0.5).clamp(0, 1).prod(1, keepdim=True)
    origins, sides = sampler.tensor(markers.boxes)[..., None, None].split(2, 1)
    texels = (origins + on_square * sides).clamp(origins + 0.5, origins + sides - 0.5)
    white = warping.magnified(prints[sampler.indices(markers.prints)], texels, crop.marker_side / sides)
    return torch.cat([white, inside], 1)
