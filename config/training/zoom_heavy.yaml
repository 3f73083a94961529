# The second look's restorer for heavy blur; sized for a GPU. Add --photos DIR.
architecture: zoom_heavy
start_from: zoom
generated_backgrounds: 200
steps: 30000
batch: 512
views: 4
learning_rate: 0.0015
decay_from: 0.4
save_every: 5000
