kind: suite
description: The PSVRT, varying only the canvas. It starts small enough for small-cnn to learn same-different.
extends: psvrt
factors:
  canvas: {set: task.canvas, levels: [12, 16, 20, 30], train: each}
test: [vary: canvas]
