kind: study
description: Does same-different grow harder with the canvas, where the spatial question does not?
models: [small-cnn]
suites: [psvrt-canvas.yaml]
seeds: 3
settings: {train_size: 200000, epochs: 1, validation_size: 1000, test_size: 2000}
