# The shipped learned gate. Add --photos DIR.
architecture: gate
backbone: small
side: 128
steps: 4000
batch: 32
learning_rate: 0.004
