"""AprilTags and ArUco markers: the stock detectors and the second look."""
