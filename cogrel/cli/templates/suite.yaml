# A suite: what is trained on, and which conditions are tested.
# Use it with: cogrel evaluate --suite THIS_FILE --model object-files --out results
kind: suite
version: 1
description: Train on two outline families, and test on filled and coloured ones.

# In place of a built-in name, you can give the path of your own spec, relative to this file.
tasks: [mts, sd]
train: [original, irregular]
test:
  - original
  - irregular
  - filled
  - {family: random-color, name: coloured}

# A factor tests every condition at each of its levels:
# factors: {line_width: {set: family.style.line_width, levels: [1, 2, 4]}}

# The number of trials of each family at --scale paper.
trials: {train: 28000, validation: 5600, test: 11200}
