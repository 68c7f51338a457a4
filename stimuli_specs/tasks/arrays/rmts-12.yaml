kind: task
description: RMTS with arrays of 12 items, all the same or all different.
extends: arrays/rmts-16
objects:
  sample: {count: 12}
  left: {count: 12}
  right: {count: 12}
