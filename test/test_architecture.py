import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "ghost_deblur_ros"
# Each imports only from its own row and those below.
LAYERS = [
    ["__init__", "__main__", "cli"],
    ["tools"],
    ["ros"],
    ["streaming"],
    ["pipeline"],
    ["io"],
    ["poses"],
    ["gate", "deblur", "markers", "orchard"],
    ["settings"],
    ["core"],
]
HEIGHT = {name: len(LAYERS) - row for row, names in enumerate(LAYERS) for name in names}
TOOL_COMMANDS = {"bench", "compile", "demo", "evaluate", "export", "synth", "tags", "train"}
TALK_TO_ROS = ("ros", "tools/loopback", "tools/timing")
MODULES = sorted(path.relative_to(PACKAGE).with_suffix("").as_posix() for path in PACKAGE.rglob("*.py"))


def imports(module):
    for node in ast.walk(ast.parse((PACKAGE / f"{module}.py").read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def own_imports(module):
    return [rest for root, *rest in imports(module) if root == PACKAGE.name]


@pytest.mark.parametrize("part", sorted({module.partition("/")[0] for module in MODULES}))
def test_imports_point_one_way(part):
    for module in (each for each in MODULES if each.partition("/")[0] == part):
        assert [name for name in own_imports(module) if HEIGHT[name[0]] > HEIGHT[part]] == [], module


def test_nothing_on_the_robot_imports_tools():
    """The layers keep `tools` from everything but the commands, of which only some are tools themselves."""
    commands = [module for module in MODULES if module.startswith("cli/")]
    with_tools = {Path(each).name for each in commands if any(name[0] == "tools" for name in own_imports(each))}
    assert with_tools == {*TOOL_COMMANDS, "leaf"}  # for its --filters alone, as test_light_runtime.py shows


def test_only_the_nodes_and_what_runs_them_know_ros():
    for module in (each for each in MODULES if not each.startswith(TALK_TO_ROS)):
        assert [root for root, *_ in imports(module) if root == "rclpy" or root.endswith("_msgs")] == [], module
