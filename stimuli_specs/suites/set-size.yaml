kind: suite
description: Same-different with the training set doubled from 8 to 1,024 items, after Katz & Wright (2006).
tasks: [sd]
train: [original]
stages: [8, 16, 32, 64, 128, 256, 512, 1024]
test:
  - {name: trained, items: trained}
  - {name: novel, items: novel}
# A learner moves on when it reaches a criterion, as an animal does. The level is cogrel's own choice.
settings: {stop_accuracy: 0.8, schedule: constant, epochs: 30}

# Each set of items holds the one before. The criterion is measured on new trials of the stage's own items,
# and the optimiser starts afresh at each stage.
