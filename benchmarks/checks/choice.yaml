kind: task
description: A multiple choice in the cell that art/dist3 leaves out, drawn with no need of Cairo.
question: In which image are the two shapes the same?
size: panel
objects:
  sample: {at: [32, 32]}
  target: {at: [104, 96]}
  foil: {at: [104, 96]}
choices: [target, foil]
always:
  - same: [sample, target]
  - different: [sample, foil]
