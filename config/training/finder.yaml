# The second look's heat map. Add --photos DIR.
architecture: finder
steps: 20000
batch: 32
views: 8
learning_rate: 0.004
save_every: 1000
