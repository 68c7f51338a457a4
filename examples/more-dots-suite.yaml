kind: suite
description: Train with twice as many dots on one side, and test with closer numbers.
tasks: [more-dots.yaml]
train: [discs.yaml]
factors:
  ratio: [1.2, 1.25, 1.5, 2, 3]
test: [vary: ratio]
