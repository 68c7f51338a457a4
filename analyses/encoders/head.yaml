kind: study
description: A linear head on four layers of three frozen encoders, and on pixels, in the four Premack tasks.
models: [pixels, timm:resnet18.a1_in1k, hf:microsoft/resnet-50, hf:facebook/dinov2-small]
suites: [premack]
settings:
  model.readout: head
  model.size: 112
  model.backbone: frozen
  train_size: 500
  validation_size: 100
  test_size: 16
grid:
  timm:resnet18.a1_in1k/model.layer: [5, 7, 9, output]
  hf:microsoft/resnet-50/model.layer: [1, 2, 3, output]
  hf:facebook/dinov2-small/model.layer: [3, 6, 9, output]
