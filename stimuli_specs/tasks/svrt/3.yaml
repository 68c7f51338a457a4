kind: task
description: "SVRT 3: do four shapes touch as three and one, or as two pairs?"
question: Do the touching shapes form groups of three and one, or two pairs?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  a: &shape {shape: {radius: 21, hole: 0.095}}
  b: *shape
  c: *shape
  d: *shape
always:
  - different: [a, b, c, d]
  - touch: {objects: [a, b], overlap: 3}
  - gap: {objects: [a, d], min: 13.5}
  - gap: {objects: [b, d], min: 13.5}
answers:
  three-and-one:
    - one_of:
        - touch: {objects: [a, c], overlap: 3}
        - touch: {objects: [b, c], overlap: 3}
    - gap: {objects: [c, d], min: 13.5}
  two-pairs:
    - touch: {objects: [c, d], overlap: 3}
    - gap: {objects: [a, c], min: 13.5}
    - gap: {objects: [b, c], min: 13.5}
