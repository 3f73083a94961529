# The second look's restorer. Add --photos DIR.
architecture: zoom
start_from: swift
steps: 11000
batch: 32
views: 8
learning_rate: 0.0003
save_every: 500
