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

# Each answer lists the relations that hold when it is correct; `cogrel list relations` has them all.
# In stored results, the answers are numbered from 0 in this order.
answers:
  left:
    - same: [sample, left]
    - different: [sample, right]
  right:
    - same: [sample, right]
    - different: [sample, left]

# Training images can be flipped at random, with flip-horizontal or flip-vertical.
# List a flip only if it cannot change the answer. Here, flip-horizontal would swap left and right.
augment: []
