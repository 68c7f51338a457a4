kind: suite
description: Train on RMTS, then set a relational match against a pair that shares an object with the sample.
tasks: [rmts]
train: [original]
test:
  - {name: rmts}
  - {name: object-match, task: rmts-object-match}
trials: {train: 196000, validation: 28000, test: 11200}
