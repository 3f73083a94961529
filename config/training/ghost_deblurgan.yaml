# Ghost-DeblurGAN's losses and schedule: 2000 epochs of 2000 patches, decaying from the 50th. Add --pairs DIR.
architecture: ghost
pairs_share: 1.0
steps: 4000000
batch: 1
views: 1
optimiser: adam
learning_rate: 0.0001
decay_from: 0.025
final_rate: 0.0000001
precision: full
save_every: 2000
loss:
  pixel: mse
  pixel_weight: 0.5
  perceptual_weight: 0.006
  adversarial_weight: 0.001
