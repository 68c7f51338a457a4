kind: task
description: "SVRT 9: is the large shape between its two small copies, or at an end?"
question: Is the large shape in the middle or at an end?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  large: {shape: {radius: 21, hole: 0.095}}
  small: {count: 2, shape: {radius: 21, hole: 0.095}, scale: 0.5}
always: {same: [large, small]}
answers:
  middle: [{between: {objects: [small.1, large, small.2], at: [0.25, 0.75]}}]
  end: [{between: {objects: [small, large], at: [0.25, 0.75]}}]
