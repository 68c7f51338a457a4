kind: task
description: "SVRT 17: is the odd shape equally far from the three copies?"
question: Are the distances from the odd shape to the three copies unequal or equal?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  copies: {count: 3, shape: {radius: 10, hole: 0.1}}
  odd: {shape: {radius: 10, hole: 0.1}}
always:
  - same: copies
  - different: [copies.1, odd]
  - spaced: {objects: [copies, odd], by: 21}
answers:
  unequal: [{not: {centre-of: [odd, copies], margin: 21}}]
  equal: [{centre-of: [odd, copies]}]
