kind: suite
description: Train on identity matching; test matching by relations, after Smirnova et al. (2015).
tasks: [crows/identity]
train: [simple/shapes]
factors:
  dimension: [size, shape, colour]
test:
  - {name: identity, task: crows/identity, vary: []}
  - {name: relational, task: crows/relational, vary: dimension}

# Only the paper's abstract was read. The shapes, sizes, colours and layout are cogrel's. So is the rule that
# no object of a relational choice has the shape or the colour of one in the sample.
