kind: task
description: "CVR: three images have objects of one size, and the odd one's is much larger or smaller."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
objects:
  contour: {size: {uniform: [14, 64]}, colour: {hue: [0, 360]}}
always:
  - same-colour: all
  - same-size: rest
  - different-size: {objects: [rest, odd], by: [2, 3.3]}
