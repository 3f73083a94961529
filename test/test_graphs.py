import os
import shutil

import cv2
import numpy as np
import pytest
from helpers import run
from safetensors.torch import load_file

from ghost_deblur_ros import InputError, Restorer
from ghost_deblur_ros.core.files import WEIGHTS, cache_folder
from ghost_deblur_ros.core.onnx_runtime import open_session
from ghost_deblur_ros.deblur import graphs
from ghost_deblur_ros.deblur.checkpoint import SHIPPED, find_checkpoint
from ghost_deblur_ros.deblur.guide import NO_DETAIL
from ghost_deblur_ros.deblur.networks import save_tensors
from ghost_deblur_ros.tools.compiling.export import compiled


@pytest.fixture
def picture(clip):
    return clip[8][0].image[100:228, 200:328].copy()


def own_checkpoint(path, lineage="mine"):
    save_tensors(load_file(WEIGHTS / "ghost.safetensors"), path, {"architecture": "ghost", "lineage": lineage})
    return path


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return own_checkpoint(tmp_path / "mine[1].safetensors")


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_graph_is_what_its_checkpoint_compiles_to(name, picture):
    checkpoint = find_checkpoint(name)
    (shipped,) = WEIGHTS.glob(f"{name}-*.onnx")
    assert shipped.name == graphs.graph_name(checkpoint), f"run `ghost-deblur compile {name}`"
    pixels = np.dstack([picture, np.full_like(picture, NO_DETAIL)])[None, ..., : checkpoint.traits.channels].copy()
    old, new = (open_session(each).run(None, {"pixels": pixels})[0] for each in (shipped, compiled(checkpoint)))
    # Another processor calibrates int8 a little differently.
    assert np.abs(old.astype(float) - new).mean() < 0.05 * old.std()


def test_a_checkpoint_without_a_graph_is_compiled_into_a_bounded_cache(mine, picture):
    cache_folder().mkdir(parents=True)
    damaged = cache_folder() / graphs.graph_name(find_checkpoint(mine))
    stale = [cache_folder() / f"swift-{number}.onnx" for number in range(20)]
    for age, file in enumerate([*stale, damaged]):
        file.write_bytes(b"junk")
        os.utime(file, (1000 - age, 1000 - age))
    assert cv2.PSNR(Restorer(mine, "cpu")(picture), Restorer("ghost", "cpu")(picture)) > 60
    assert set(cache_folder().iterdir()) == {damaged, *stale[: graphs.MOST_CACHED - 1]}
    assert damaged.stat().st_size > 10**6


def test_without_torch_the_graph_must_lie_beside_it(mine, picture, monkeypatch):
    monkeypatch.setattr(graphs, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="ghost-deblur compile"):
        Restorer(mine, "cpu")
    assert run("compile", mine) == 0
    assert Restorer(shutil.move(mine, mine.with_name("renamed.safetensors")), "cpu")(picture).shape == picture.shape
    assert not cache_folder().exists()


def test_compiling_replaces_only_that_checkpoints_earlier_graph(mine):
    others = {mine.with_name("mine[1]-export.onnx"), mine.with_name("other-0123456789abcdef.onnx")}
    for file in (*others, mine.with_name("mine[1]-0123456789abcdef.onnx")):
        file.touch()
    assert run("compile", mine) == 0
    assert set(mine.parent.glob("*.onnx")) == {*others, mine.with_name(graphs.graph_name(find_checkpoint(mine)))}
