kind: study
description: Two models to set beside `relational` in `premack`, on the same test trials.
models: [object-files, small-cnn]
suites: [premack]
settings: {test_size: 100, validation_size: 100, small-cnn/epochs: 2}
