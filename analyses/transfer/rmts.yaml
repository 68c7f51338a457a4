kind: study
description: RMTS in short epochs, so that trials to criterion can be counted. Run it alone, and with --from.
models: [object-files]
tasks: [rmts]
test_families: [original]
seeds: 3
settings: {train_size: 8000, epoch_size: 320, epochs: 50, validation_size: 200, stop_accuracy: 0.9}
