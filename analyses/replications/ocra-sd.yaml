kind: study
description: "OCRA on SD (Puebla & Bowers 2024, Simulation 2), cut from 100 epochs to 2."
models: [ocra]
tasks: [sd]
suites: [premack]
scale: paper
settings:
  epochs: 2
  # A quarter of the published batch, for four times as many updates at the published rate.
  batch_size: 32
  validation_size: 1000
  test_size: 500
