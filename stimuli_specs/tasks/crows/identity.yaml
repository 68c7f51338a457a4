kind: task
description: Match a pair to its exact copy. The foil has the other relation in size, shape or colour.
extends: crows/relational
always:
  - no-shared-objects: [left, right]
  - no-shared-values: {objects: [left, right], dimension: colour}
  - names: [size, shape, colour]
    one_of:
      - - same-except: {objects: left, dimension: size}
        - same-except: {objects: right, dimension: size}
        - different-relation: {objects: [left, right], dimension: size}
      - - same-except: {objects: left, dimension: shape}
        - same-except: {objects: right, dimension: shape}
        - different-relation: {objects: [left, right], dimension: shape}
      - - same-except: {objects: left, dimension: colour}
        - same-except: {objects: right, dimension: colour}
        - different-relation: {objects: [left, right], dimension: colour}
answers:
  left: [same-in: {objects: [sample, left], dimension: [shape, size, colour], each: true}]
  right: [same-in: {objects: [sample, right], dimension: [shape, size, colour], each: true}]
