kind: suite
description: The PSVRT with the canvas as its only factor.
extends: psvrt
factors:
  canvas: {set: task.canvas, levels: [30, 60, 90], train: each}
test: [vary: canvas]
