import itertools
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from helpers import background
from safetensors.torch import load_file, save_file

from ghost_deblur_ros import InputError, Restorer
from ghost_deblur_ros.cli.main import main
from ghost_deblur_ros.core.device import has_gpu
from ghost_deblur_ros.core.files import WEIGHTS
from ghost_deblur_ros.core.frame import to_bgr, to_grey
from ghost_deblur_ros.core.onnx_runtime import open_session
from ghost_deblur_ros.core.spectra import TO_LINEAR
from ghost_deblur_ros.deblur import cpu_engine, openvino_network
from ghost_deblur_ros.deblur.checkpoint import SHIPPED, find_checkpoint
from ghost_deblur_ros.deblur.cuda_engine import PixelNetwork
from ghost_deblur_ros.deblur.networks import Agg, Ghost, load_network
from ghost_deblur_ros.tools.compiling import export
from ghost_deblur_ros.tools.synthesis.drawing import photograph
from ghost_deblur_ros.tools.synthesis.trials import smeared


@pytest.fixture(scope="module")
def blurred(clip):
    return clip[8][0].image[100:260, 200:424].copy()


def in_float32(model, bgr):
    rgb = (torch.from_numpy(bgr).flip(2).permute(2, 0, 1)[None] - 128.0) / 127.5
    with torch.no_grad():
        restored = load_network(find_checkpoint(model))(rgb)[0].permute(1, 2, 0).flip(2)
    return (restored * 127.5 + 128).round().clamp(0, 255).byte().numpy()


@pytest.mark.parametrize(("model", "openvino"), [("swift", True), *itertools.product(["ghost", "agg"], [True, False])])
def test_the_cpu_engines_match_the_plain_network(blurred, monkeypatch, model, openvino):
    if not openvino:
        monkeypatch.setattr(openvino_network, "is_installed", lambda: False)
    expected, restore = in_float32(model, blurred), Restorer(model, "cpu")
    assert cv2.PSNR(restore(blurred), expected) > 35 > cv2.PSNR(blurred, expected) + 5


@pytest.mark.parametrize("model", ["ghost", "agg"])
def test_a_graph_in_floating_point_is_exact_on_both_engines(blurred, monkeypatch, tmp_path, model):
    """Such graphs lie beside the checkpoints that users have trained."""
    monkeypatch.setattr(export, "in_mixed_int8", lambda graph, is_guided: graph)
    graph = export.write_graph(find_checkpoint(model), tmp_path)
    monkeypatch.setattr(cpu_engine, "stored_graphs", lambda checkpoint: [graph])
    expected = in_float32(model, blurred)
    for openvino in (openvino_network.is_installed(), False):
        monkeypatch.setattr(openvino_network, "is_installed", lambda openvino=openvino: openvino)
        restore = Restorer(model, "cpu")
        least_psnr = 60 if "float32" in restore.description else 35
        assert "int8" not in restore.description and cv2.PSNR(restore(blurred), expected) > least_psnr


def test_openvino_is_imported_without_its_telemetry():
    program = "import sys, ghost_deblur_ros as g; g.Restorer('ghost', 'cpu'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in modules and not [name for name in modules if "openvino_telemetry" in name or ".ovc" in name]


@pytest.mark.parametrize("model", ["ghost", "agg"])
def test_bfloat16_is_precise_enough(blurred, model):
    small = blurred[:64, :96].copy()
    restored = PixelNetwork(find_checkpoint(model), torch.bfloat16)(torch.from_numpy(small)).numpy()
    assert cv2.PSNR(restored, in_float32(model, small)) > 40


@pytest.mark.parametrize("model", ["ghost", "agg", "swift"])
def test_half_precision_matches_the_plain_network(blurred, model):
    small, network = blurred[:64, :96].copy(), PixelNetwork(find_checkpoint(model), torch.float16)
    assert cv2.PSNR(network(torch.from_numpy(small)).numpy(), in_float32(model, small)) > 45
    assert network(torch.from_numpy(small[:33, :47, :1].copy())).shape == (33, 47, 1)


@pytest.mark.skipif(not has_gpu(), reason="no GPU")
@pytest.mark.parametrize("model", ["ghost", "agg", "swift"])
def test_the_cuda_engine_matches_the_plain_network_as_sizes_change(blurred, model):
    restore = Restorer(model, "cuda")
    for image in (blurred, blurred[:64].copy(), blurred[:96].copy(), blurred[::-1].copy()):
        assert cv2.PSNR(restore(image), in_float32(model, image)) > 45


@pytest.mark.parametrize("model", ["ghost", "agg", "swift"])
def test_any_size_mono_or_colour(model):
    restore, rng = Restorer(model, "cpu"), np.random.default_rng(0)
    for shape in [(16, 16), (17, 301, 3), (95, 33, 1), (64, 64, 3)]:
        restored = restore(rng.integers(256, size=shape, dtype=np.uint8)[::-1])
        assert (restored.shape, restored.dtype) == (shape, np.uint8)


@pytest.mark.parametrize(
    "image", [np.zeros((32, 32), np.float32), np.zeros((32, 32, 4), np.uint8), np.zeros((32, 8193), np.uint8), None]
)
def test_unusable_images_are_refused(image):
    with pytest.raises(InputError, match="image"):
        Restorer("swift", "cpu")(image)


def test_an_export_for_tensorrt_gives_the_same_pixels(blurred, tmp_path):
    assert main(["export", "ghost", "--size", "220x150", "--out", str(tmp_path / "ghost.onnx")]) == 0
    rgb = (blurred[None, ..., ::-1].transpose(0, 3, 1, 2) - np.float32(128)) / np.float32(127.5)
    restored = open_session(tmp_path / "ghost.onnx").run(["output"], {"input": rgb})[0][0, ::-1].transpose(1, 2, 0)
    assert np.abs((restored * 127.5 + 128).clip(0, 255) - in_float32("ghost", blurred)).max() < 0.6


def test_the_networks_have_the_papers_parameter_counts():
    assert round(sum(parameter.numel() for parameter in Agg().parameters()), -4) == 1_530_000
    assert sum(parameter.numel() for parameter in Ghost().parameters()) == 1_519_658


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_name_themselves_and_have_a_card(name):
    checkpoint = find_checkpoint(name)
    assert checkpoint.architecture == name and checkpoint.lineage in (WEIGHTS / f"{name}.md").read_text()


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "does not name its architecture"),
        ({"architecture": "swift", "format_version": "2"}, "format version 2"),
        ({"architecture": "zoom", "format_version": "1"}, "ghost or agg or swift is needed"),
        ({"architecture": "ghost", "format_version": "1"}, "does not hold the tensors"),
    ],
)
def test_bad_weights_are_named(tmp_path, metadata, cause):
    save_file(load_file(WEIGHTS / "swift.safetensors"), tmp_path / "mine.safetensors", metadata)
    with pytest.raises(InputError, match=f"mine.safetensors.*{cause}"):
        Restorer(tmp_path / "mine.safetensors", "cpu")


@pytest.mark.parametrize("model", ["ghost", "swift"])
def test_restoration_keeps_stereo_disparities(model):
    rng, scene = np.random.default_rng(0), TO_LINEAR[to_grey(background(4, 256, 400))]
    smear, restore = smeared(scene, 9, rng), Restorer(model, "cpu")
    left, right = (restore(photograph(smear[:, start : start + 352], rng)) for start in (0, 13))
    features = cv2.goodFeaturesToTrack(left, 150, 0.01, 8)
    moved = cv2.calcOpticalFlowPyrLK(left, right, features, None)[0]
    assert np.median(np.linalg.norm(features - moved - (13, 0), axis=2)) < 0.2


@pytest.mark.parametrize("model", ["ghost", "swift"])
def test_grey_scenes_get_no_coloured_blotches(model):
    rng, scene = np.random.default_rng(0), TO_LINEAR[to_grey(background(5))] * 2.5  # partly overexposed
    restored = Restorer(model, "cpu")(to_bgr(photograph(smeared(scene, 15, rng), rng)))
    tint = cv2.blur(restored.astype(np.float32) - restored.mean(2, keepdims=True, dtype=np.float32), (7, 7))
    assert np.abs(tint).max() < 10
