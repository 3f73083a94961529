# The shipped fruit detector; sized for a CPU. Add --data DIR, and --photos DIR of scenes without fruit.
architecture: detector
start_from: citrus
side: 320
detail_side: 960
epochs: 7
learning_rate: 0.0007
pasted_scenes: 900
blurred_share: 0.45
in_box_share: 0.1
restorer: swift
