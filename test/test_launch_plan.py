import ast
from pathlib import Path

import pytest

from ghost_deblur_ros.core.declaration import declared
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.ros import environment
from ghost_deblur_ros.ros.launch_plan import SETTING_OF_ARGUMENT, LaunchOptions, plan
from ghost_deblur_ros.tools.synthesis.flight import VGA

LAUNCH_FILE = Path(__file__).parent.parent / "launch" / "pipeline.launch.py"


def test_the_launch_file_declares_exactly_the_planners_arguments():
    (arguments,) = (node.value for node in ast.parse(LAUNCH_FILE.read_text()).body if isinstance(node, ast.Assign))
    assert set(ast.literal_eval(arguments)) == {
        *SETTING_OF_ARGUMENT,
        *(each.name for each in declared(LaunchOptions())),
    }


def test_one_process_by_default_and_arguments_override_the_file():
    (process,) = plan(
        {"image": "/eye/raw", "params_file": "landing.yaml", "tag_size": "1", "family": "tag25h9", "model": ""}
    )
    assert {"image:=/eye/raw", "__ns:=/ghost_deblur", "tag_size:=1.0", 'family:=["tag25h9"]', "max_delay:=0.04"} < set(
        process.command
    )


def test_only_the_deblur_process_respawns():
    processes = plan({"composed": "False"})
    assert [each.name for each in processes if each.respawn] == ["deblur"] and len(processes) == 3
    assert all(each.essential != each.respawn for each in processes)


def test_a_bag_brings_its_topic(tmp_path, clip):
    write_camera_bag(tmp_path / "my bag", "/eye/image", [clip[0][0]], VGA)
    processes = plan({"bag": str(tmp_path / "my bag")})
    assert [each.name for each in processes] == ["pipeline", "player"]
    assert all("image:=/eye/image" in each.command for each in processes)


def test_rqt_follows_the_namespace():
    perspective = Path(plan({"rqt": "true", "namespace": "front"})[-1].command[-1]).read_text()
    assert (
        "/front/image_annotated" in perspective
        and "/front/sharpness" in perspective
        and "ghost_deblur" not in perspective
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"composed": "maybe"}, "composed"), ({"model": "gost"}, "gost"), ({"bag": "absent"}, "absent")],
)
def test_mistakes_stop_the_launch_before_any_process(arguments, cause):
    with pytest.raises(InputError, match=cause):
        plan(arguments)


@pytest.mark.parametrize("own", [*environment.USERS_OWN_TRANSPORT, "ROS_LOCALHOST_ONLY"])
def test_the_users_own_dds_choice_stands(own):
    assert Path(environment.defaults({})[environment.PROFILE_VARIABLE]).is_file()
    assert environment.PROFILE_VARIABLE not in environment.defaults({own: "1"})
