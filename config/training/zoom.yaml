# Continues the second look's restorer; sized for a GPU. Add --photos DIR.
architecture: zoom
start_from: zoom
generated_backgrounds: 200
steps: 20000
batch: 512
views: 4
learning_rate: 0.0015
decay_from: 0.4
save_every: 5000
