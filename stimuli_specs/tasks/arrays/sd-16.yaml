kind: task
description: Are the 16 items of an array all the same, or all different?
question: Are all the shapes the same, or are they different?
suite: arrays-sd
size: panel
scale: 0.9
objects:
  items: {count: 16, grid: [4, 4]}
answers:
  same: [{same: items}]
  different: [{different: items}]
augment: [flip-horizontal, flip-vertical]
