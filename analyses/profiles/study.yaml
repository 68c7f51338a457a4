kind: study
description: Pixels and every listed layer of three frozen encoders find the quadrilateral intruder by similarity.
models: [pixels, timm:resnet18.a1_in1k, hf:facebook/dinov2-small, hf:microsoft/resnet-50]
suites: [quadrilaterals]
settings:
  model.readout: similarity
  # The multiple of DINOv2's patch that is nearest to the canvas of 192 pixels.
  model.size: 196
  train_size: 60
  validation_size: 60
  test_size: 400
grid:
  timm:resnet18.a1_in1k/model.layer: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
  hf:microsoft/resnet-50/model.layer: [0, 1, 2, 3, 4]
  hf:facebook/dinov2-small/model.layer: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]
