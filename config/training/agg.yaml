# The orchard restorer; sized for a GPU. Add --photos DIR, with pictures of canopy.
architecture: agg
start_from: ghost
scenes: natural
longest_blur: 60
generated_backgrounds: 20
loss.pixel: psnr
steps: 20000
batch: 32
views: 4
learning_rate: 0.0007
decay_from: 0.4
save_every: 2000
validation_frames: 0
