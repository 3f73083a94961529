"""Runs the launch file on stand-ins for `launch` and `launch_ros`, which pip does not have.

nodes/test_ros2_launch.py runs the real ones, where they are installed.
"""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

from ghost_deblur_ros.cli import launch_arguments  # noqa: F401 (imported first, so that patching does not unload it)
from ghost_deblur_ros.tools.loopback.processes import node_command

LAUNCH_FILE = Path(__file__).parent.parent / "launch" / "pipeline.launch.py"
MODULES = "launch launch.actions launch.events.process launch.logging launch_ros.actions"


class Launch:
    def __init__(self, **configurations):
        self.context = SimpleNamespace(launch_configurations=configurations)
        self.log = []
        stand_in = MagicMock(Node=SimpleNamespace, EmitEvent=SimpleNamespace, ShutdownProcess=SimpleNamespace)
        stand_in.ParameterValue = lambda value, value_type: value
        stand_in.get_logger = lambda _: SimpleNamespace(error=self.log.append, warning=self.log.append)
        modules = dict.fromkeys([*MODULES.split(), "launch_ros.parameter_descriptions"], stand_in)
        with patch.dict(sys.modules, modules), patch.dict("os.environ", VIRTUAL_ENV=""):
            self.file = SimpleNamespace(**runpy.run_path(str(LAUNCH_FILE)))

    def include(self, **arguments):
        """The nodes' keywords, by executable."""
        outside = self.context.launch_configurations
        outside.update(arguments)
        in_group = SimpleNamespace(launch_configurations=dict.fromkeys(self.file.ARGUMENTS, "") | outside)
        nodes = self.file.pipeline_nodes(in_group)
        self.file.mark_arguments_as_used(self.context)
        return {node.exec_name: node for node in nodes}


def launched_commands(arguments):
    launch = Launch()
    nodes = launch.include(**arguments)
    assert nodes, launch.log
    return {
        name: node_command(name, dict(node.remappings)["image"], node.parameters[0], node.namespace)
        for name, node in nodes.items()
    }
