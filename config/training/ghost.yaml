# Continues the shipped whole-frame restorer; sized for a GPU. Add --photos DIR.
architecture: ghost
start_from: ghost
scenes: natural
longest_blur: 52
generated_backgrounds: 200
loss.pixel: l1
loss.consistency_weight: 0.3
steps: 20000
batch: 32
views: 4
learning_rate: 0.0007
decay_from: 0.4
save_every: 2000
