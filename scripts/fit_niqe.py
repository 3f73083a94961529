"""Fits NIQE's model of pristine photos, and writes it into the package's weights."""

import argparse
from pathlib import Path

import numpy as np

from ghost_deblur_ros.io.pictures import read_picture
from ghost_deblur_ros.tools.evaluation.niqe import MODEL, fitted_model

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path, nargs="+")
np.save(MODEL, fitted_model(map(read_picture, parser.parse_args().photos)))
