# A suite: the protocol of training and testing.
# Use it with: cogrel evaluate --suite THIS_FILE --model object-files --out results
kind: suite
version: 1
description: Train on two outline families, and test on filled and coloured ones.

# Wherever a name goes, so does a path, relative to this file.
tasks: [mts, sd]
train: [original, irregular]
test:
  - original
  - irregular
  - filled
  - {family: random-color, name: coloured}

# A factor tests every condition at each of its levels:
# factors: {line_width: {set: family.style.line_width, levels: [1, 2, 4]}}

# Trials of each family at --scale paper.
trials: {train: 28000, validation: 5600, test: 11200}
