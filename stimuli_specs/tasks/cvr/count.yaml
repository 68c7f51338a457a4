kind: task
description: "CVR: three images have one number of objects, and the odd one has another."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
objects:
  contours: {count: {integer: [1, 5]}, size: {uniform: [22, 34]}, colour: {hue: [0, 360]}}
gap: 2
always:
  - same-in: {objects: all, dimension: [shape, size, colour]}
  - same-count: rest
  - different-count: [rest, odd]
