# NL-FuRBE's ensemble, with the early layers fixed; sized for a GPU. Add --data DIR.
architecture: leaf
backbones: [vgg19.tv_in1k, torchvision/alexnet, legacy_xception.tf_in1k]
filter: diffusion
views: 8
tuned_share: 0.3
