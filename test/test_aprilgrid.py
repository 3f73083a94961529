import numpy as np
import pytest
from helpers import picture_of, square

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.geometry import UNIT_SQUARE
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.tools.synthesis.drawing import photograph
from ghost_deblur_ros.tools.synthesis.trials import smeared


def board(cell, blur, brightness=0.7):
    """Six by six tags, with cells of so many pixels."""
    cells = np.ones((6 * 13 + 9, 6 * 13 + 9), np.float32)
    for row, column in np.ndindex(7, 7):
        cells[3 + 13 * row :, 3 + 13 * column :][:3, :3] = 0
    for row, column in np.ndindex(6, 6):
        cells[6 + 13 * row :, 6 + 13 * column :][:10, :10] = np.pad(family("tag36h11").pattern(6 * row + column), 1)
    rng = np.random.default_rng(0)
    linear = 0.03 + brightness * cells.repeat(cell, 0).repeat(cell, 1)[..., None]
    return photograph(smeared(linear, blur, rng), rng)


@pytest.mark.parametrize(("cell", "blur"), [(3, 0), (5, 0), (5, 8)])
def test_an_aprilgrid_is_not_tag36h11(cell, blur):
    assert Pipeline()(board(cell, blur)).markers == []


@pytest.mark.parametrize(("cell", "blur", "brightness"), [(3, 0, 0.7), (4, 6, 0.7), (6, 3, 1.6)])
def test_its_corners_are_true_under_blur_and_overexposure(cell, blur, brightness):
    markers = Pipeline(family=["tag36h11", "aprilgrid"])(board(cell, blur, brightness)).markers
    assert {marker.family for marker in markers} == {"aprilgrid"}
    markers = [marker for marker in markers if marker.saddle_error is not None]
    assert len(markers) >= 34
    truths = [cell * (6 + 13 * np.array(divmod(each.id, 6))[::-1] + 10 * UNIT_SQUARE) - 0.5 for each in markers]
    errors = np.array([marker.corners for marker in markers]) - truths
    assert np.abs(errors - errors.mean((0, 1))).max() < 0.3 and np.abs(errors).max() < 0.7


@pytest.mark.parametrize("blur", [0, 6, 12])
def test_a_plain_tag_is_not_an_aprilgrids(blur):
    tags = [
        ("tag36h11", number, square(50 + 70 * (number % 4), 45 + 75 * (number // 4), 20 + 2 * number))
        for number in range(12)
    ]
    assert Pipeline(family="aprilgrid")(picture_of(tags, blur)).markers == []
