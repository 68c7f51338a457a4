kind: task
description: "SVRT 14: are three copies in line?"
question: Are the three shapes scattered or in line?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  items: {count: 3, shape: {radius: 10, hole: 0.1}}
always: {same: items}
answers:
  scattered:
    - not: {between: [items.1, items.2, items.3], margin: 6}
    - not: {between: [items.2, items.3, items.1], margin: 6}
    - not: {between: [items.3, items.1, items.2], margin: 6}
  in-line: [{between: items}]
