kind: task
description: "CVR: one of two colours is always the inner object's, but in the odd image they swap."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
attributes: {colour: {hue: [0, 360]}}
objects:
  outer: {size: {uniform: [48, 64]}, shape: {hole: 0.4}}
  inner: {size: {uniform: [14, 19]}}
gap: 2
always:
  - inside: [inner, outer]
  - different-hue: {objects: [inner, outer], by: 54}
  - same-colour: [rest.inner, odd.outer]
  - same-colour: [rest.outer, odd.inner]
