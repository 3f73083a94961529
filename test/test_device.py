"""A GPU that is there but does not work, played by stand-ins for its engines."""

import numpy as np
import pytest
import torch
from helpers import background, run

from ghost_deblur_ros import InputError, Restorer
from ghost_deblur_ros.core import device, onnx_runtime
from ghost_deblur_ros.deblur import cuda_engine, restorer
from ghost_deblur_ros.gate import gate
from ghost_deblur_ros.orchard.detector import CitrusDetector
from ghost_deblur_ros.orchard.leaves import LeafClassifier
from ghost_deblur_ros.settings import CitrusSettings, GateSettings

PICTURE = background(0, 128, 160)


@pytest.fixture
def gpu(monkeypatch):
    """Torch works on it. Its restorer takes a second for each megapixel, and passes results through `fault`."""

    class Engine:
        description = "a GPU"
        fault = staticmethod(lambda image: image)
        clock = 0.0

        def __init__(self, checkpoint):
            self._network = cuda_engine.PixelNetwork(checkpoint, torch.float32)

        def __call__(self, image):
            Engine.clock += image[..., 0].size / 1e6
            return self.fault(self._network(torch.from_numpy(image)).numpy())

    monkeypatch.setattr(device, "has_gpu", lambda: True)
    monkeypatch.setattr(device, "_torch_problem", str)
    monkeypatch.setattr(device, "_reported", set())
    monkeypatch.setattr(cuda_engine, "CudaEngine", Engine)
    monkeypatch.setattr(restorer.time, "perf_counter", lambda: Engine.clock)
    return Engine


def out_of_memory(image):
    if image.shape == PICTURE.shape:
        raise torch.OutOfMemoryError("CUDA out of memory")
    return image


@pytest.mark.parametrize(("size", "model"), [((128, 160), "ghost"), ((192, 256), "swift")])
def test_the_model_is_chosen_at_the_cameras_size(gpu, size, model):
    restore = Restorer()
    restore(background(0, *size))
    assert restore.description == f"{model} on a GPU"


@pytest.mark.parametrize(
    ("fault", "cause"), [(np.zeros_like, "differs from the CPU"), (out_of_memory, "out of memory")]
)
def test_a_restorer_that_fails_means_the_cpu_or_an_error(gpu, caplog, fault, cause):
    gpu.fault = staticmethod(fault)
    for _ in range(2):
        assert np.array_equal(Restorer()(PICTURE), Restorer(device="cpu")(PICTURE))
    assert len(caplog.records) == 1 and cause in caplog.text
    with pytest.raises(InputError, match=f"device is cuda, .*{cause}"):
        Restorer(device="cuda")(PICTURE)


def test_a_card_that_torch_cannot_use_gives_one_message(gpu, monkeypatch, caplog):
    monkeypatch.setattr(device, "_torch_problem", lambda: "no kernel image is available")
    assert Restorer().device == "cpu" and "CPU" in gate.Gate(GateSettings()).description and len(caplog.records) == 1
    assert run("doctor") == 1


def no_libraries():
    raise ImportError("libnvrtc.so.12: cannot open shared object file")


@pytest.mark.parametrize("launch", [no_libraries, lambda: lambda *arguments: np.zeros(arguments[-1])])
def test_an_unusable_cupy_leaves_only_the_gate_on_the_cpu(gpu, monkeypatch, caplog, capsys, launch):
    monkeypatch.setattr(gate, "find_spec", bool)
    monkeypatch.setattr(gate, "cupy_launch", launch)
    assert gate.Gate(GateSettings())(PICTURE) == gate.Gate(GateSettings(), "cpu")(PICTURE) and len(caplog.records) == 1
    assert run("doctor") == 1
    report = capsys.readouterr().out
    assert "ok    deblur: ghost on a GPU" in report and "FAULT gate:" in report and "cupy-cuda" in report


@pytest.mark.parametrize("works", [True, False])
def test_onnx_models_are_checked_too(gpu, monkeypatch, caplog, works):
    on_cpu = onnx_runtime.open_session

    def open_session(model, provider=onnx_runtime.ON_CPU):
        session = on_cpu(model)
        if works:
            session.get_providers = lambda: [provider]
        return session

    monkeypatch.setattr(onnx_runtime.onnxruntime, "get_available_providers", lambda: [onnx_runtime.ON_GPU])
    monkeypatch.setattr(onnx_runtime, "open_session", open_session)
    assert CitrusDetector(CitrusSettings(), "auto").description.endswith("CUDA" if works else "CPU")
    assert LeafClassifier("", "auto")(PICTURE).label and len(caplog.records) == (0 if works else 2)
