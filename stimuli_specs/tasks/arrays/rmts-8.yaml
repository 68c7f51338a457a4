kind: task
description: RMTS with arrays of 8 items, all the same or all different.
extends: arrays/rmts-16
objects:
  sample: {count: 8}
  left: {count: 8}
  right: {count: 8}
