import numpy as np
import pytest
from helpers import write_orchard

from ghost_deblur_ros import InputError
from ghost_deblur_ros.io.labels import read_dataset


@pytest.fixture
def orchard(tmp_path):
    return write_orchard(tmp_path / "verger d'été", 3, 32)


@pytest.mark.parametrize(
    "text",
    [
        "0 0.5 0.5 0.2 1.0\n",
        "\ufeff0 0.5 0.5 0.2 1\r\n\r\n",
        "0.0\t.5  .5 2e-1 1 ",
        "0 0.4 0 0.6 0 0.6 1 0.4 1",
    ],
)
def test_labels_as_people_save_them(orchard, text):
    (orchard / "labels" / "0.txt").write_bytes(text.encode())
    (orchard / "images" / "0.png").rename(orchard / "images" / "0.PNG")
    (orchard / "images" / "Thumbs.db").touch()
    (orchard / "labels" / "1.txt").unlink()
    first, second, _ = read_dataset(orchard).samples
    assert np.allclose(first.labels, [[0, 0.5, 0.5, 0.2, 1]]) and not len(second.labels)


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("0 0,5 0,5 0,2 0,2", "as numbers"),
        ("0 120 80 30 30", "from 0 to 1"),
        ("1 .5 .5 .2 .2", "count from 0"),
        ("0 nan 0 0 0", "from 0 to 1"),
    ],
)
def test_bad_labels_are_named_with_their_cure(orchard, text, cure):
    (orchard / "labels" / "1.txt").write_text(f"\n{text}")
    with pytest.raises(InputError, match=rf"1\.txt, line 2: .*{cure}"):
        read_dataset(orchard)


def test_a_dataset_yaml_with_a_list_and_its_own_validation_set(orchard):
    (orchard / "train.txt").write_bytes(b"\xef\xbb\xbf./images/0.png\r\nimages/1.png\r\n")
    (orchard / "set.yaml").write_text("train: train.txt\nval: ../images\nnames: {1: tree, 0: citrus}")
    dataset = read_dataset(orchard / "set.yaml")
    assert dataset.names == ["citrus", "tree"] and [each.for_validation for each in dataset.samples] == [
        False,
        False,
        True,
    ]
    (orchard / "set.yaml").write_text("train: pictures\nnames: [citrus]")
    with pytest.raises(InputError, match=r"`train` names .*pictures, which does not exist"):
        read_dataset(orchard / "set.yaml")
