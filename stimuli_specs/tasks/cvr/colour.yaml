kind: task
description: "CVR: three images have objects of one hue, and the odd one's has another."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
objects:
  contour: {size: {uniform: [26, 51]}, colour: {hue: [0, 360]}}
always:
  - same-colour: rest
  - different-hue: {objects: [rest, odd], by: 54}
