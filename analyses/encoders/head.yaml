kind: study
description: A linear head on four layers of three frozen encoders, and on pixels, in the four Premack tasks.
models: [pixels, hf:microsoft/resnet-50, hf:facebook/dinov2-small, hf:google/vit-base-patch16-224]
suites: [premack]
settings:
  model.readout: head
  model.size: 112
  train_size: 700
  validation_size: 100
  test_size: 32
grid:
  hf:microsoft/resnet-50/model.layer: [1, 2, 3, output]
  hf:facebook/dinov2-small/model.layer: [3, 6, 9, output]
  hf:google/vit-base-patch16-224/model.layer: [3, 6, 9, output]
