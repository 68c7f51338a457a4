kind: task
description: RMTS with arrays of 16 items, all the same or all different.
extends: rmts
suite: arrays-rmts
canvas: [256, 256]
scale: 0.75
objects:
  sample: {count: 16, grid: [4, 4], region: [76, 4, 104, 104]}
  left: {count: 16, grid: [4, 4], region: [4, 148, 104, 104]}
  right: {count: 16, grid: [4, 4], region: [148, 148, 104, 104]}
