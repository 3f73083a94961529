import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "ghost_deblur_ros"
# Each imports only from its own row and those below. Modules not listed are the vocabulary, at the bottom.
LAYERS = [
    ["__init__", "__main__", "cli"],
    ["ros"],
    ["training"],
    ["evaluation"],
    ["streaming"],
    ["pipeline"],
    ["result"],
    ["orchard"],
    ["deblur"],
    ["synthesis"],
    ["poses"],
    ["gate", "markers", "io"],
]
HEIGHT = {name: len(LAYERS) - row for row, names in enumerate(LAYERS) for name in names}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted(path.stem for path in PACKAGE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists())
)
def test_imports_point_one_way_and_only_the_nodes_know_ros(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for root, *rest in imports(path):
            assert root != PACKAGE.name or HEIGHT.get(rest[0], 0) <= HEIGHT.get(part, 0), f"{path} imports {rest}"
            assert part == "ros" or not (root == "rclpy" or root.endswith("_msgs")), f"{path} imports {root}"
