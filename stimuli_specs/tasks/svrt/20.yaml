kind: task
description: "SVRT 20: are the two shapes mirror images?"
question: Are the two shapes different, or mirror images?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  pair: {count: 2, shape: {radius: 16, hole: 0.125}}
answers:
  different: [{different: pair}]
  mirror-images: [{reflected: {objects: pair, axis: bisector}}]
