# A task: which objects appear where, and which relations hold under each answer.
# See it with: cogrel preview THIS_FILE --out sheet.png
kind: task
version: 1
description: Which lower object matches the upper one?
# What a person or a vision-language model is asked.
question: Which lower shape is the same as the upper one, the left or the right?

canvas: [128, 128]

# A region is [x, y, width, height], with y running down. `count: 2` would make a group.
objects:
  sample: {region: [32, 0, 64, 64]}
  left: {region: [0, 64, 64, 64]}
  right: {region: [64, 64, 64, 64]}

# A task can also give its objects sizes and colours, for relations such as `larger` and `same-colour`:
# attributes: {size: {uniform: [20, 40]}, colour: {palette: 6}}

# Labels count from 0, in this order. `cogrel list relations` has every relation.
answers:
  left:
    - same: [sample, left]
    - different: [sample, right]
  right:
    - same: [sample, right]
    - different: [sample, left]

# Only changes that cannot alter the answer belong here: flip-horizontal, flip-vertical.
augment: []
