kind: study
description: The model `relational` on the four Premack tasks, as published and with their shortcuts removed.
models: [relational]
suites: [premack, premack-controlled]
seeds: 3
settings: {test_size: 100}
