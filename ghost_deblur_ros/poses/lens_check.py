"""Learns from many frames' misfit how far the calibration is off. It sizes the lens's errors, and corrects nothing."""

import numpy as np

from ghost_deblur_ros.core.frame import Array

TERMS = 6
USUAL = 5.0  # times the errors of a calibration at its best, as after a survey
FRAME_WEIGHT = 0.05  # neighbouring frames err alike
MEMORY = 0.99  # share of the evidence that lasts to the next frame
HEAVY_TAIL = 0.5  # lets the evidence overrule the usual size many times


class LensCheck:
    def __init__(self, expected: float = USUAL) -> None:
        self.factors = np.full(TERMS, expected)  # each term's error, in those of a calibration at its best
        self._expected = expected
        self._errors = np.zeros(TERMS)
        self._information = np.zeros((TERMS, TERMS))
        self._pull = np.zeros(TERMS)

    def add(self, errors: Array, covariance: Array) -> None:
        """One frame's estimate of the terms, from a fit that took the calibration to be at its best."""
        information = np.linalg.inv(covariance)
        self._information = MEMORY * self._information + FRAME_WEIGHT * (information - np.eye(TERMS))
        self._pull = MEMORY * self._pull + FRAME_WEIGHT * information @ errors
        prior = self._expected**2 + HEAVY_TAIL * self._errors**2
        spread = np.linalg.inv(self._information + np.diag(1 / prior))
        self._errors = spread @ self._pull
        self.factors = np.sqrt((self._errors**2 + spread.diagonal()).clip(1))
