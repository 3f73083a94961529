"""`python -m ghost_deblur_ros.ros EXECUTABLE --ros-args ...` runs a node with exactly this interpreter."""

import sys

from ghost_deblur_ros.ros import main

getattr(main, sys.argv.pop(1))()
