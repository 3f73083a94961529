# The shipped leaf ensemble: three small backbones, of which only the heads learn. Add --data DIR.
architecture: leaf
