import ctypes
import pickle

import cv2
import numpy as np
import pytest
import torch
from helpers import compiled_for_the_cpu, run, write_orchard
from safetensors.torch import load_file

from ghost_deblur_ros.core.device import has_gpu
from ghost_deblur_ros.core.onnx_runtime import open_session
from ghost_deblur_ros.orchard.detector import CitrusDetector
from ghost_deblur_ros.settings import CitrusSettings
from ghost_deblur_ros.tools.compiling.tracing import traced
from ghost_deblur_ros.tools.dfrcp import rotation
from ghost_deblur_ros.tools.dfrcp.switch import DEGREES, RobustSwitch

LAUNCHER = """
extern "C" void launch(int columns, int rows, int threads, float* source, float* target, float* turns, int* n) {
    EACH_THREAD(columns, rows, threads) rotated_mean(source, target, turns, n[0], n[1], n[2], n[3], n[4]);
}
"""


@pytest.fixture(scope="module", params=["emulated", "gpu"])
def kernel(request, tmp_path_factory):
    if request.param == "gpu":
        return (
            (lambda x, degrees: rotation.rotated_mean(x.cuda(), degrees).cpu()) if has_gpu() else pytest.skip("no GPU")
        )
    library = compiled_for_the_cpu(rotation.KERNEL, LAUNCHER, tmp_path_factory.mktemp("kernel"))

    def launch(source, target, turns, scatter):
        grid, numbers = rotation.kernel_arguments(source, turns, scatter)
        pointers = (ctypes.c_void_p(each.data_ptr()) for each in (source, target, turns))
        library.launch(*grid, rotation.THREADS, *pointers, np.array(numbers, np.int32).ctypes)

    return lambda x, degrees: rotation.with_kernel(x, degrees, launch)


@pytest.mark.parametrize(
    ("shape", "degrees"), [((2, 9, 20, 31), DEGREES), ((1, 3, 1, 7), (30,)), ((3, 1, 8, 8), (170, -45))]
)
def test_the_kernel_equals_torch_and_so_do_their_gradients(kernel, shape, degrees):
    torch.manual_seed(0)
    features, weights = (
        torch.randn(shape).contiguous(memory_format=torch.channels_last).requires_grad_(),
        torch.randn(shape),
    )
    ours, theirs = kernel(features, degrees), rotation.with_torch(features, degrees)
    gradients = [torch.autograd.grad((each * weights).sum(), features)[0] for each in (ours, theirs)]
    assert torch.allclose(ours, theirs, atol=1e-4) and torch.allclose(*gradients, atol=1e-4)


def test_a_quarter_turn_is_exact():
    features = torch.randn(1, 2, 6, 6)
    assert torch.allclose(rotation.with_torch(features, (90,)), features.rot90(1, (2, 3)), atol=1e-5)


def test_the_switch_exports_for_any_size():
    switch, features = RobustSwitch(4), torch.randn(2, 4, 9, 14)
    torch.nn.init.normal_(switch.transparency.weight)
    model = traced(switch, {"x": torch.zeros(1, 4, 5, 5)}, "y", {"x": {0: "n", 2: "h", 3: "w"}})
    exported = open_session(model.SerializeToString()).run(None, {"x": features.numpy()})[0]
    assert np.allclose(exported, switch(features).detach(), atol=1e-4) and not np.allclose(
        exported, features, atol=0.01
    )


def test_a_stored_run_finds_the_switch_under_the_name_that_it_pickled():
    pytest.importorskip("ghost_deblur_ros.tools.training.detector.trainer", exc_type=ValueError)
    assert pickle.loads(b"cghost_deblur_ros.orchard.dfrcp\nRobustSwitch\n.") is RobustSwitch


def test_a_detector_is_trained_with_dfrcp_and_loaded_by_the_node(tmp_path):
    pytest.importorskip("ghost_deblur_ros.tools.training.detector.trainer", exc_type=ValueError)
    orchard = write_orchard(tmp_path / "orchard", 6, 128)
    (orchard / "names.txt").write_text("orange\n")
    changes = "epochs=1", "side=128", "batch=2", "folds=3", "learning_rate=1e-5", "device=cpu"
    assert (
        run("train", "dfrcp", "--data", orchard, "--out", tmp_path / "run", *(f"--set={each}" for each in changes)) == 0
    )
    assert load_file(tmp_path / "run" / "detector.safetensors")["model.23.switches.2.transparency.weight"].any()
    assert len(list((tmp_path / "run" / "pictures" / "held_out" / "images").iterdir())) == 2
    detect = CitrusDetector(CitrusSettings(model=str(tmp_path / "run" / "detector.onnx")))
    found = [each for path in (orchard / "images").iterdir() for each in detect(cv2.imread(str(path))[:96])]
    assert {each.label for each in found} == {"orange"}
