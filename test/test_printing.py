import cv2
import numpy as np
import pypdfium2
import pytest
from helpers import run

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.tools.printing.pads import BLEED, CUT_MARK
from ghost_deblur_ros.tools.printing.pages import FOOTER, METRE, PRINTER_MARGIN

PAD = """bundles:
  pad:
    - {id: 10, size: 0.80, position: [0.7, 0, 0]}
    - {id: 11, size: 0.08, position: [0, 0.1, 0], rpy_degrees: [0, 0, 30]}
  box:
    - {id: 1, size: 0.1, position: [0, 0, 0]}
    - {id: 2, size: 0.1, position: [0.2, 0, 0.1]}
"""
PIXELS_PER_METRE = 1000


def glued(path, columns):
    """The pages, cut at their marks and laid edge to edge."""
    scale = 4 * PIXELS_PER_METRE / METRE
    edge = round((PRINTER_MARGIN + BLEED + CUT_MARK) * scale)
    pages = [page.render(scale, grayscale=True).to_numpy() for page in pypdfium2.PdfDocument(path)]
    tiles = [page[edge : -edge - round(FOOTER * scale), edge:-edge] for page in pages]
    whole = np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
    return np.pad(cv2.resize(whole, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), 30, constant_values=255)


def test_a_pad_larger_than_the_paper_is_whole_and_true_once_glued(tmp_path, capsys):
    (tmp_path / "tags.yaml").write_text(PAD)
    assert run("tags", "--map", tmp_path / "tags.yaml", "--bundle=pad", "--paper=a3", "--out", tmp_path / "p.pdf") == 0
    assert "on 5 x 3 pages" in capsys.readouterr().out
    large, small = Pipeline(deblur=False)(glued(tmp_path / "p.pdf", 5)).markers
    assert (large.id, small.id) == (10, 11) and [large.side, small.side] == pytest.approx([800, 80], abs=1.5)
    assert large.corners.mean(0) - small.corners.mean(0) == pytest.approx([700, 100], abs=1.5)
    assert small.corners[1] - small.corners[0] == pytest.approx([69.3, -40], abs=1)


def test_a_kalibr_grid_is_printed_with_its_squares(tmp_path):
    (tmp_path / "g.yaml").write_text("{target_type: aprilgrid, tagCols: 3, tagRows: 2, tagSize: .04, tagSpacing: .25}")
    assert run("tags", "--map", tmp_path / "g.yaml", "--family=aprilgrid", "--out", tmp_path / "g.pdf") == 0
    markers = Pipeline(family="aprilgrid")(glued(tmp_path / "g.pdf", 1)).markers
    assert [marker.id for marker in markers if marker.saddle_error is not None] == list(range(6))
    assert markers[5].corners[1] - markers[0].corners[3] == pytest.approx([140, -90], abs=0.3)


@pytest.mark.parametrize(("options", "cause"), [([], "pad, box"), (["--bundle=box"], "one plane"), (["3"], "either")])
def test_what_cannot_be_printed_is_named(tmp_path, capsys, options, cause):
    (tmp_path / "tags.yaml").write_text(PAD)
    assert run("tags", *options, "--map", tmp_path / "tags.yaml", "--out", tmp_path / "p.pdf") == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "p.pdf").exists()
