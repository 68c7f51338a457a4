kind: task
description: "SVRT 10: do four copies form a square?"
question: Are the four shapes scattered, or at the corners of a square?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  items: {count: 4, shape: {radius: 10, hole: 0.1}}
always: [{same: items}, {spaced: {objects: items, by: 21}}]
answers:
  scattered: [{not: {on-circle: items}}]
  square: [{on-circle: items}]
