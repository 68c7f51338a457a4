kind: study
description: The same in `premack-controlled`, whose trials are slow to draw.
extends: baselines.yaml
suites: [premack-controlled]
settings: {train_size: 2000, epochs: 5, small-cnn/epochs: 5}
