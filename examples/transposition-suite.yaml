kind: suite
description: Train on one pair of sizes. In the pair above it, the disc that was right is the wrong one.
tasks: [transposition.yaml]
train: [discs.yaml]
factors:
  sizes:
    levels: {below: [11, 16], trained: [16, 24], above: [24, 36], far-above: [36, 54]}
test: [vary: sizes]
