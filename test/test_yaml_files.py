import pytest

from ghost_deblur_ros import InputError
from ghost_deblur_ros.core.yaml_files import read_yaml

DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))


def read(folder, text):
    (folder / "mine.yaml").write_text(text)
    return read_yaml(folder / "mine.yaml")


def test_numbers_mean_what_they_say(tmp_path):
    content = read(tmp_path, "a: [007, 010, -045, 0, 0x10, 1_000, 010.5, 36:11]\nb: &b {c: 1}\nd: {<<: *b}")
    assert content["a"] == [7, 10, -45, 0, 16, 1000, 10.5, "36:11"] and content["d"] == {"c": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DOUBLING, "aliases expanded"),
        ("a: &a [*a]", "aliases expanded"),
        (f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 100}]", "aliases expanded"),
        (CHAIN, "deeper than 32"),
        ("a: " + "[" * 500 + "]" * 500, "deeper than 32"),
        ("#" * 2**22, "2 MiB"),
        ("a: 2024-13-45", "not valid YAML"),
        ("a: 1\na: 2", "'a' is set twice at line 2"),
    ],
    ids=range(8),
)
def test_what_has_no_bounds_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"mine.yaml .*{cause}"):
        read(tmp_path, text)
