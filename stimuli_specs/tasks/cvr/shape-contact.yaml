kind: task
description: "CVR: of three objects, the two that touch have one shape, but not in the odd image."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
attributes: {size: {uniform: [28, 40]}, colour: {hue: [0, 360]}}
objects: {a: {}, twin: {}, other: {}}
gap: 4
always:
  - same-in: {objects: all, dimension: [size, colour]}
  - same: [a, twin]
  - different: [a, other]
  - rest: {touch: [a, twin]}
    odd: {touch: [a, other]}
