import os

import numpy as np
import pytest
import torch
from helpers import background
from published import random_generator, restore_like_the_authors, save_like_the_authors

from ghost_deblur_ros import InputError, Restorer
from ghost_deblur_ros.core.device import has_gpu
from ghost_deblur_ros.deblur import openvino_network
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.cuda_engine import PixelNetwork
from ghost_deblur_ros.deblur.networks.published import read_published
from ghost_deblur_ros.deblur.networks.torch_files import read_tensors

pytest.importorskip("timm")


@pytest.fixture(scope="module")
def authors(tmp_path_factory):
    generator, path = random_generator(), tmp_path_factory.mktemp("authors") / "fpn_ghostnet_gm_hin.h5"
    return generator, path, save_like_the_authors(generator, path)


def test_the_generated_file_has_the_published_keys(authors, real_data):
    lines = (real_data.parent / "reference" / "ghost_deblurgan_checkpoint_keys.tsv").read_text().splitlines()[1:]
    listed = {key: shape for key, _, shape in (line.partition("\t") for line in lines)}
    assert listed.keys() == authors[2].keys()
    assert all("x".join(map(str, tensor.shape)) == listed[key] for key, tensor in authors[2].items() if tensor.ndim)


@pytest.mark.parametrize("engine", ["openvino", "onnxruntime", "the cuda engine's module", "cuda"])
def test_every_engine_gives_the_authors_pixels(authors, monkeypatch, engine):
    generator, path, _ = authors
    if engine == "cuda" and not has_gpu():
        pytest.skip("no GPU")
    if engine == "onnxruntime":
        monkeypatch.setattr(openvino_network, "is_installed", lambda: False)
    restore, module = (
        Restorer(path, "cuda" if engine == "cuda" else "cpu"),
        PixelNetwork(find_checkpoint(path), torch.float32),
    )
    for image in (background(0, 96, 128), background(1, 75, 141) // 3):
        ours = module(torch.from_numpy(image)).numpy() if "module" in engine else restore(image)
        expected = restore_like_the_authors(generator, image).astype(int)
        assert np.abs(ours - expected).max() <= 1 and np.abs(image - expected).mean() > 10


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_code_is_not_run(tmp_path, is_zip):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Trap()}, tmp_path / "trap.h5", _use_new_zipfile_serialization=is_zip)
    with pytest.raises(InputError, match=r"trap\.h5 is not a Ghost-DeblurGAN checkpoint"):
        Restorer(tmp_path / "trap.h5", "cpu")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("is_zip", [True, False])
def test_views_of_shared_storage_are_read_whole_or_not_at_all(tmp_path, is_zip):
    values, path = torch.rand(4, 6), tmp_path / "views.h5"
    state = {"all": values, "turned": values[1:, 2:].T, "count": torch.tensor(7), "half": values.half()}
    torch.save({"model": state}, path, _use_new_zipfile_serialization=is_zip)
    torch.testing.assert_close(read_tensors(path, "model"), state, rtol=0, atol=0)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match="is not a Ghost-DeblurGAN checkpoint"):
        read_published(path)
