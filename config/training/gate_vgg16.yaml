# The blur discrimination paper's gate and schedule; sized for a GPU. Add --photos DIR.
architecture: gate
backbone: vgg16.tv_in1k
steps: 13000
batch: 20
learning_rate: 0.0001
