kind: task
description: "SVRT 1: are the two shapes copies?"
question: Are the two shapes different or the same?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  pair: {count: 2}
answers:
  different: [{different: pair}]
  same: [{same: pair}]
