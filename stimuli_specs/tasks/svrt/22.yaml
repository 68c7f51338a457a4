kind: task
description: "SVRT 22: are three shapes in line all copies?"
question: Are the three shapes all different or all the same?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  items: {count: 3, shape: {radius: 10, hole: 0.1}}
always: {between: items}
answers:
  different: [{different: items}]
  same: [{same: items}]
