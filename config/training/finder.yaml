# Continues the second look's heat map; sized for a GPU. Add --photos DIR.
architecture: finder
start_from: finder
generated_backgrounds: 200
steps: 20000
batch: 512
views: 4
learning_rate: 0.004
decay_from: 0.4
save_every: 5000
