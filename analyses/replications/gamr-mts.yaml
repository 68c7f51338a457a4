kind: study
description: "GAMR on MTS (Puebla & Bowers 2024, Simulation 1), on 12,288 of the 28,000 images, once each."
models: [gamr]
tasks: [mts]
suites: [premack]
scale: paper
settings:
  epochs: 12
  epoch_size: 1024
  batch_size: 16
  learning_rate: 1e-4
  warmup_steps: 20
  validation_size: 200
  test_size: 500
