kind: task
description: Match pairs by their relation in size, shape or colour, after Smirnova et al. (2015).
question: Which pair below goes with the pair above, the left or the right?
suite: crows
canvas: 160
antialias: true
variables: {dimension: size}
attributes: {size: {choice: [10, 14, 20, 28]}, colour: {palette: 6}}
objects:
  sample: {count: 2, at: [64, 44], step: [32, 0]}
  left: {count: 2, at: [19, 116], step: [32, 0]}
  right: {count: 2, at: [109, 116], step: [32, 0]}
always:
  - same-except: {objects: sample, dimension: $dimension}
  - same-except: {objects: left, dimension: $dimension}
  - same-except: {objects: right, dimension: $dimension}
  - different-relation: {objects: [left, right], dimension: $dimension}
  # No object of a choice looks like one of the sample's.
  - no-shared-objects: [sample, left, right]
  - no-shared-values: {objects: [sample, left, right], dimension: colour}
answers:
  left: [same-relation: {objects: [sample, left], dimension: $dimension}]
  right: [same-relation: {objects: [sample, right], dimension: $dimension}]
