# Continues the shipped whole-frame restorer; sized for a GPU. Add --photos DIR.
architecture: swift
start_from: swift
steps: 20000
batch: 64
views: 8
learning_rate: 0.0005
