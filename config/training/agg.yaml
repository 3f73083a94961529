# The shipped orchard restorer; sized for a CPU. Add --photos DIR.
architecture: agg
start_from: ghost
agg.coarse_pass: true
scenes: photos
side: 512
longest_blur: 170
generated_backgrounds: 20
loss.pixel: psnr
steps: 4500
batch: 4
views: 2
learning_rate: 0.0002
decay_from: 0.4
frozen_statistics: true
save_every: 250
validation_frames: 0
