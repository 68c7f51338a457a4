kind: task
description: "SVRT 7: are six shapes three pairs of copies, or two triples?"
question: Are the copies in three pairs or in two triples?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  items: {count: 6, shape: {radius: 21, hole: 0.095}}
answers:
  three-pairs:
    - same: items.1-2
    - same: items.3-4
    - same: items.5-6
    - different: [items.1, items.3, items.5]
  two-triples: [{same: items.1-3}, {same: items.4-6}, {different: items.3-4}]
