kind: task
description: Two symbols anywhere, for pretraining slots.
question: Is any shape shown twice?
suite: art-displays
canvas: [160, 160]
resolution: 128
size: panel
antialias: true
objects:
  items: {count: 2}
answers:
  no-repeat: [{different: items}]
  repeat: [{same: items.1-2}]
