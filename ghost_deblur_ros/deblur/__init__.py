"""Networks, their checkpoints, and the engines that run them."""
