import runpy
from pathlib import Path

import pytest

from ghost_deblur_ros.core.declaration import declared
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
ROS_LAYOUT = "/**:\n  ros__parameters:\n    tag_size: 1\n    family: [tag25h9]\n    gate:\n      sensitivity: 2\n"


@pytest.mark.parametrize(
    "content",
    [
        ROS_LAYOUT.encode(),
        ROS_LAYOUT.replace("\n", "\r\n").encode("utf-8-sig"),
        ROS_LAYOUT.encode("utf-16"),
        b"tag_size: 1e0\nfamily: tag25h9\ngate.sensitivity: '2.0'\nuse_sim_time: true\nmap:\n",
        b"gate:\n  ros__parameters: {gate.sensitivity: 2}\n"
        b"ns:\n  markers:\n    ros__parameters: {tag_size: 1, family: tag25h9}",
    ],
)
def test_ordinary_forms_of_a_parameter_file_agree(tmp_path, content):
    (tmp_path / "p.yaml").write_bytes(content)
    settings = load_settings(tmp_path / "p.yaml")
    assert (settings.tag_size, settings.family, settings.gate.sensitivity) == (1.0, ("tag25h9",), 2.0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("tagsize: 1", "did you mean 'tag_size'"),
        ("max_crops: 1", "did you mean 'second_look.max_crops'"),
        ("tag_size: -1", "tag_size must be from 0 to 100 m"),
        ("tag_size: .nan", "tag_size must be a number"),
        ("tag_size: 0,16", "tag_size must be a number"),
        ("tag_size: true", "tag_size must be a number"),
        ("tag_size: 1\ntag_size: 2", "set twice"),
        ("device: gpu", "one of auto, cpu, cuda"),
        ("markers: {ids: [1, 2], sizes: [0.1]}", "markers.sizes has 1 entries"),
        ("a:\n  ros__parameters: {tag_size: 1}\nb:\n  ros__parameters: {tag_size: 2}", "both 1 and 2"),
        ("- 1", "key: value"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_in_one_line(tmp_path, content, cause):
    (tmp_path / "p.yaml").write_text(content)
    with pytest.raises(InputError, match=cause) as caught:
        load_settings(tmp_path / "p.yaml")
    assert "p.yaml" in str(caught.value) and "\n" not in str(caught.value)


def test_changes_override_the_file_and_paths_are_found_beside_it(tmp_path):
    (tmp_path / "p.yaml").write_text("tag_size: 1\nmap.file: tags.yaml")
    (tmp_path / "tags.yaml").touch()
    settings = load_settings(tmp_path / "p.yaml", {"tag_size": "0.2", "family": "tag36h11, aruco_4x4_50"})
    assert (settings.tag_size, settings.family) == (0.2, ("tag36h11", "aruco_4x4_50"))
    assert settings.map.file == str(tmp_path / "tags.yaml")


def test_defaults_pass_their_own_rules():
    assert load_settings(None, {each.name: each.value for each in declared(Settings())}) == Settings()


@pytest.mark.parametrize("name", ["landing.yaml", "orchard.yaml"])
def test_shipped_files_load_by_name(name):
    assert load_settings(name) != Settings()


def test_the_settings_page_is_current(capsys):
    runpy.run_path(str(ROOT / "scripts" / "settings_table.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs" / "settings.md").read_text(), "run `make docs`"
