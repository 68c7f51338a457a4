kind: task
description: "CVR: in three images one object is inside another, and in the odd one they are apart."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
attributes: {colour: {hue: [0, 360]}}
objects:
  large: {size: {uniform: [48, 64]}, shape: {hole: 0.4}}
  small: {size: {uniform: [12, 24]}}
gap: 2
always:
  - same-size: all.large
  - same-size: all.small
  - larger: {objects: [large, small], by: [2.5, 4]}
  - same-colour: [large, small]
  - rest: {inside: [small, large]}
    odd: {not: {inside: [small, large]}}
