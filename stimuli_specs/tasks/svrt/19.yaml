kind: task
description: "SVRT 19: are the two shapes the same up to scale?"
question: Apart from their size, are the two shapes different or the same?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  items: {count: 2, shape: {radius: 42, hole: 0.095}, scale: {uniform: [0.25, 1]}}
answers:
  different: [{different: items}]
  same: [{same: items}]
