# YOLO11n on your own boxes, with half of the pictures blurred; sized for a GPU. Add --data PATH.
architecture: detector
