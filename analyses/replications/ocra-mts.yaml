kind: study
description: "OCRA on MTS (Puebla & Bowers 2024, Simulation 1), cut from 100 epochs to 4."
models: [ocra]
tasks: [mts]
suites: [premack]
scale: paper
settings:
  epochs: 4
  # A quarter of the published batch, for four times as many updates at the published rate.
  batch_size: 32
  validation_size: 1000
  test_size: 500
