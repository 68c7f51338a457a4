kind: task
description: "Same-different: are the two objects copies?"
question: Are the two shapes the same or different?
size: pair
objects:
  pair: {count: 2}
answers:
  same: [{same: pair}]
  different: [{different: pair}]
augment: [flip-horizontal, flip-vertical]
