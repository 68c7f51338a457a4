kind: task
description: Match to sample by colour. Neither choice has the sample's shape, and size is free.
question: Which shape below has the colour of the one above, the left or the right?
extends: mts
attributes:
  colour: {palette: 6}
  size: {uniform: [20, 40]}
always:
  - same: [left, right]
  - different: [sample, left]
  - different-colour: [left, right]
answers:
  left: [same-colour: [sample, left]]
  right: [same-colour: [sample, right]]
