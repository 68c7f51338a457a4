kind: task
description: "SVRT 15: are four shapes on a square all copies?"
question: Are the four shapes all different or all the same?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  items: {count: 4, shape: {radius: 10, hole: 0.1}}
always: [{on-circle: items}, {spaced: {objects: items, by: 21}}]
answers:
  different: [{different: items}]
  same: [{same: items}]
