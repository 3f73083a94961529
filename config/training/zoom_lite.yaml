# The second look's cheap restorer, for small markers. Add --photos DIR.
architecture: zoom_lite
start_from: zoom
teacher: zoom
steps: 45000
batch: 32
views: 8
learning_rate: 0.0005
decay_from: 0.3
save_every: 2500
