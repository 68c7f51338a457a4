kind: task
description: "SVRT 5: are four shapes all different, or two pairs of copies?"
question: Are the four shapes all different, or two pairs of copies?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  items: {count: 4, shape: {radius: 21, hole: 0.095}}
answers:
  all-different: [{different: items}]
  two-pairs: [{same: items.1-2}, {same: items.3-4}, {different: items.2-3}]
