"""From corners to poses: single tags, bundles, and the camera in a tag map."""
