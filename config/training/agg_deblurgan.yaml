# AGG-DeblurGAN's losses and schedule: 200 epochs of 3200 pictures, decaying from the 10th. Add --photos DIR.
# Its four ablations: loss.adversarial_weight=0, agg.attention=false, agg.normalisation=none, agg.normalisation=ungated.
architecture: agg
scenes: photos
longest_blur: 60
steps: 160000
batch: 4
views: 1
optimiser: adam
learning_rate: 0.0001
decay_from: 0.05
final_rate: 0.000001
precision: full
save_every: 800
loss:
  pixel: l1
  pixel_weight: 0.3
  perceptual_weight: 0.7
  adversarial_weight: 0.005
