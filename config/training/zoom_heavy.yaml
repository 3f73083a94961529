# The second look's restorer for heavy blur; about three hours on one CPU core. Add --photos DIR.
architecture: zoom_heavy
start_from: zoom
generated_backgrounds: 200
steps: 30000
batch: 32
views: 8
learning_rate: 0.0004
decay_from: 0.4
save_every: 500
