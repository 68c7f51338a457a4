kind: study
description: The same encoders and layers, answering by the distances between objects that are not centred.
extends: head.yaml
settings:
  model.readout: similarity
  model.centred: false
  train_size: 60
  validation_size: 80
