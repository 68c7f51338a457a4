kind: task
description: "CVR: three images have one contour at any angle, and the odd one has another."
extends: cvr/shape
objects:
  contour: {rotation: {uniform: [0, 360]}}
