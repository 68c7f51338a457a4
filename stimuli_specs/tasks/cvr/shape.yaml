kind: task
description: "CVR: three images have one contour, and the odd one has another."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
objects:
  contour: {size: {uniform: [26, 51]}, colour: {hue: [0, 360]}}
always:
  - same: rest
  - different: [rest, odd]
