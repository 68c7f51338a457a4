kind: task
description: "CVR: it is always the larger object, or always the smaller, that holds a third."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
attributes: {colour: {hue: [0, 360]}}
objects:
  large: {size: {uniform: [58, 66]}, shape: {hole: 0.4}}
  small: {size: {uniform: [34, 40]}, shape: {hole: 0.4}}
  third: {size: {uniform: [9, 12]}}
gap: 2
always:
  - same-colour: all
  - same: all.third
  - one_of:
      - {rest: {inside: [third, large]}, odd: {inside: [third, small]}}
      - {rest: {inside: [third, small]}, odd: {inside: [third, large]}}
