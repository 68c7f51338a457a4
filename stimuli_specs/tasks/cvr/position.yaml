kind: task
description: "CVR: three images have an object in one place, and the odd one has it elsewhere."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
objects:
  contour: {size: {uniform: [26, 51]}, colour: {hue: [0, 360]}}
always:
  - same-in: {objects: all, dimension: [shape, size]}
  - same-position: rest
  - distance: {objects: [rest, odd], min: 26}
