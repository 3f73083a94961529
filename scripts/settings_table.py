"""Prints docs/settings.md from the settings' declarations."""

import json

from ghost_deblur_ros.core.declaration import declared
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.tools.training.detector.settings import DetectorSettings
from ghost_deblur_ros.tools.training.gate.settings import GateTrainingSettings
from ghost_deblur_ros.tools.training.leaf.settings import LeafTrainingSettings
from ghost_deblur_ros.tools.training.settings import TrainingSettings

INTRODUCTION = """# Settings

`make docs` writes this page from the declarations in the code.

The launch (`params_file:=`), the commands (`--params-file`) and `Pipeline("file.yaml")` read the same file, in
ROS's layout or with plain keys. Launch arguments, `--set NAME=VALUE` and keywords override it. A relative path in
the file is looked for beside the file first. All nodes share one set of settings, so each camera needs its own file.

```yaml
/**:
  ros__parameters:
    family: [tag36h11, aruco_4x4_50]
    tag_size: 0.16
    markers:
      ids: [0, 1]
      sizes: [0.8, 0.08]
```

A live setting can be changed while its node runs: `ros2 param set /ghost_deblur/gate gate.sensitivity 1.5`.
Each node has its own copy of `max_delay`."""


def print_table(title: str, settings: object) -> None:
    print(f"\n## {title}\n\n| Setting | Default | Range | Meaning |\n|---|---|---|---|")
    for each in declared(settings):
        meaning = f"{each.rule.help} Live." if each.rule.live else each.rule.help
        print(f"| `{each.name}` | `{json.dumps(each.value)}` | {each.limits} | {meaning} |")


print(INTRODUCTION)
print_table("Pipeline", Settings())
print_table("Training a restorer, zoom or finder", TrainingSettings())
print_table("Training the learned gate", GateTrainingSettings())
print_table("Training a detector", DetectorSettings())
print_table("Training the leaf ensemble", LeafTrainingSettings())
