# Continues the second look's cheap restorer; sized for a GPU. Add --photos DIR.
architecture: zoom_lite
start_from: zoom_lite
generated_backgrounds: 200
steps: 20000
batch: 1024
views: 4
learning_rate: 0.0015
decay_from: 0.4
save_every: 5000
