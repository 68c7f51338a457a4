kind: task
description: "Match-to-sample: which lower object is a copy of the upper one?"
question: Which of the two lower shapes is the same as the upper shape, the left or the right?
objects:
  sample: {at: [64, 32], jitter: 6}
  left: {at: [32, 96], jitter: 6}
  right: {at: [96, 96], jitter: 6}
answers:
  left: [{same: [sample, left]}, {different: [sample, right]}]
  right: [{same: [sample, right]}, {different: [sample, left]}]
