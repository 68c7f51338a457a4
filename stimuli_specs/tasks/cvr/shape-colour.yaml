kind: task
description: "CVR: each of two shapes keeps its colour, but in the odd image they swap."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
attributes: {size: {uniform: [26, 51]}, colour: {hue: [0, 360]}}
objects: {a: {}, b: {}}
gap: 2
always:
  - same: all.a
  - same: all.b
  - different: [a, b]
  - different-hue: {objects: [a, b], by: 54}
  - same-colour: [rest.a, odd.b]
  - same-colour: [rest.b, odd.a]
