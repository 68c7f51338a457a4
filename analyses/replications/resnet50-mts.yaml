kind: study
description: "ResNet-50 on MTS (Puebla & Bowers 2024, Simulation 1), on 11,264 of the 28,000 images, once each."
models: [resnet50]
tasks: [mts]
suites: [premack]
scale: paper
settings:
  # The paper started from torchvision's weights. These are large, so Adam needs a high rate to move them.
  model.weights: timm/resnet50.a1_in1k
  learning_rate: 2e-3
  epochs: 11
  epoch_size: 1024
  batch_size: 16
  schedule: cosine
  warmup_steps: 20
  validation_size: 200
  test_size: 500
