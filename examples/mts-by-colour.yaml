kind: task
description: Match to sample by colour. Each object has a shape and a size of its own.
question: Which shape below has the colour of the one above, the left or the right?
extends: mts
attributes:
  colour: {palette: 6}
  size: {uniform: [20, 40]}
always:
  - different-colour: [left, right]
answers:
  left: [same-colour: [sample, left]]
  right: [same-colour: [sample, right]]
