# Continues the shipped whole-frame restorer, as its last stage did. Add --photos DIR.
architecture: swift
start_from: swift
scenes: natural
longest_blur: 44
kept_blur: 0.22
loss.consistency_weight: 0.9
steps: 4000
batch: 16
learning_rate: 0.0002
decay_from: 0.3
frozen_statistics: true
