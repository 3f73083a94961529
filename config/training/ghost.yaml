# Continues the shipped whole-frame restorer; sized for a CPU. Add --photos DIR.
architecture: ghost
start_from: ghost
scenes: natural
longest_blur: 44
kept_blur: 0.17
loss.pixel: l1
loss.consistency_weight: 0.3
steps: 3000
batch: 8
learning_rate: 0.0003
decay_from: 0.3
frozen_statistics: true
