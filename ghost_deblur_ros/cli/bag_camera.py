"""`python -m ghost_deblur_ros.cli.bag_camera BAG TOPIC` prints the image topic that the launch is to play."""

import sys
from pathlib import Path

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.io.bags.reading import open_bag

if __name__ == "__main__":
    try:
        with open_bag(Path(sys.argv[1]).expanduser()) as bag:
            print(bag.camera_topic(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error))
