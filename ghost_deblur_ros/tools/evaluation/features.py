"""What a feature-based SLAM system would get: ORB matches from frame to frame, and how long they last."""

from collections import Counter
from typing import Any

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_grey

FEATURES = 1000
LEAST_MATCHES = 15
EPIPOLAR_PIXELS = 1.5
CLEAR_RATIO = 0.8


class FeatureTracks:
    def __init__(self) -> None:
        self._orb = cv2.ORB_create(FEATURES)
        self._matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
        self._points = np.zeros((0, 2))
        self._descriptors = None
        self._ages = np.zeros(0, int)
        self._ended = Counter[int]()

    def __call__(self, image: Array) -> int:
        """The matches with the frame before that agree on one camera motion."""
        keypoints, descriptors = self._orb.detectAndCompute(to_grey(image), None)
        points = np.reshape([each.pt for each in keypoints], (-1, 2))
        old, new = self._matches(points, descriptors).T
        ages = np.ones(len(points), int)
        ages[new] = self._ages[old] + 1
        self._ended.update(np.delete(self._ages, old).tolist())
        self._points = points
        self._descriptors = descriptors
        self._ages = ages
        return len(new)

    @property
    def lengths(self) -> Counter[int]:
        """How many tracks lasted each number of frames, from two up."""
        tracks = self._ended + Counter(self._ages.tolist())
        del tracks[1]
        return tracks

    def _matches(self, points: Array, descriptors: Any) -> Array:
        none = np.zeros((0, 2), int)
        if min(len(points), len(self._points)) < LEAST_MATCHES:
            return none
        candidates = self._matcher.knnMatch(self._descriptors, descriptors, 2)
        old_of = {
            best.trainIdx: best.queryIdx for best, second in candidates if best.distance < CLEAR_RATIO * second.distance
        }
        if len(old_of) < LEAST_MATCHES:
            return none
        pairs = np.array([(old, new) for new, old in old_of.items()])
        before = self._points[pairs[:, 0]]
        after = points[pairs[:, 1]]
        # A camera that stands still has no epipolar geometry.
        still = np.linalg.norm(after - before, axis=1) < EPIPOLAR_PIXELS
        if still.mean() > 0.8:
            return pairs[still]
        matrix, inliers = cv2.findFundamentalMat(before, after, cv2.FM_RANSAC, EPIPOLAR_PIXELS)
        return none if matrix is None else pairs[inliers.ravel() > 0]
