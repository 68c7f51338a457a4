kind: task
description: Choose the larger of two discs. Has the learner learned "larger", or one size?
question: Which disc is larger, the left or the right?
suite: transposition-suite.yaml
antialias: true
variables: {sizes: [16, 24]}
attributes:
  size: {deal: $sizes}
objects:
  left: {at: [32, 64], jitter: [3, 30]}
  right: {at: [96, 64], jitter: [3, 30]}
always: [same: [left, right]]
answers:
  left: [larger: [left, right]]
  right: [larger: [right, left]]
