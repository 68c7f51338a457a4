kind: suite
description: Train on identity matching; test matching by relations, after Smirnova et al. (2015).
tasks: [crows/identity]
train: [simple/shapes]
factors:
  dimension: [size, shape, colour]
test:
  - {name: identity, task: crows/identity, vary: []}
  - {name: relational, task: crows/relational, vary: dimension}
