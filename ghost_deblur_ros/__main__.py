"""`python -m ghost_deblur_ros`, which is also how torchrun starts training."""

import sys

from ghost_deblur_ros.cli.main import main

sys.exit(main())
