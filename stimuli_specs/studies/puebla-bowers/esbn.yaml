kind: study
description: "Puebla & Bowers (2024), Appendix A: ESBN on centred and on translated objects, with its probes."
models: [esbn]
suites: [premack]
tasks: [sd]
seeds: 10
grid:
  model.presentation: [centred-objects, objects]
settings:
  # Centred objects are classified within an epoch, long before the probabilities settle.
  stop_accuracy: null
probes: [weight-drift, pixel-inversion]
