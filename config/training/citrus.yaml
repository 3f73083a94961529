# Continues the shipped fruit detector; sized for a CPU. Add --data DIR, and --photos DIR of scenes without fruit.
architecture: detector
start_from: citrus
side: 320
detail_side: 640
epochs: 3
kept_share: 0.15
learning_rate: 0.0005
pasted_scenes: 700
blurred_share: 0.45
in_box_share: 0.1
restorer: swift
