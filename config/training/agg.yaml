# Continues the shipped orchard restorer; sized for a CPU. Add --photos DIR.
architecture: agg
start_from: agg
agg.guided: true
scenes: natural
longest_blur: 68
loss.pixel: psnr
steps: 6000
batch: 6
learning_rate: 0.0003
decay_from: 0.3
frozen_statistics: true
validation_frames: 0
