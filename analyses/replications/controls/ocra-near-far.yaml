kind: study
description: The whole OCRA, with the replication's settings, on an easier relation between the same contours.
extends: ../ocra-sd.yaml
tasks: [near-far.yaml]
test_families: [original]
settings: {train_size: 6144, epochs: 6, epoch_size: 1024, validation_size: 200, stop_accuracy: 0.95}
