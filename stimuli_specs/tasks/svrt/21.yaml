kind: task
description: "SVRT 21: are the two shapes the same up to scale and rotation?"
question: Apart from their size and angle, are the two shapes different or the same?
extends: svrt/19
objects:
  items: {rotation: {uniform: [0, 360]}}
