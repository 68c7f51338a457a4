kind: task
description: "One pair of SOSD alone: does it match? Flips put it in either place."
question: Are the two shapes the same or different?
size: panel
objects:
  pair: {count: 2, region: [32, 0, 64, 64]}
answers:
  different: [{different: pair}]
  same: [{same: pair}]
augment: [flip-horizontal, flip-vertical]
