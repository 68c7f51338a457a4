kind: study
description: Two models to set beside `relational`, on the same test trials.
models: [object-files, small-cnn]
suites: [premack, premack-controlled]
settings: {test_size: 100, validation_size: 200}
