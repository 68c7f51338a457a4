kind: task
description: "CVR: in three images two objects touch, and in the odd one they are apart."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
objects:
  pair: {count: 2, size: {uniform: [26, 51]}, colour: {hue: [0, 360]}}
always:
  - same-colour: all
  - rest: {touch: pair}
    odd: {gap: {objects: pair, min: 4}}
