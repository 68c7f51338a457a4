kind: task
description: RMTS with arrays of 4 items, all the same or all different.
extends: arrays/rmts-16
objects:
  sample: {count: 4}
  left: {count: 4}
  right: {count: 4}
