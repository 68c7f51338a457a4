kind: study
description: A GAMR that is small enough to see many images, on the same MTS trials.
models: [gamr]
tasks: [mts]
test_families: [original]
scale: paper
settings:
  model: {resolution: 64, stages: [[8], [16], [32], [32]], width: 32, hidden: 64, heads: 2}
  learning_rate: 5e-4
  batch_size: 32
  epochs: 12
  epoch_size: 4096
  stop_accuracy: 0.9
  validation_size: 200
  test_size: 500
