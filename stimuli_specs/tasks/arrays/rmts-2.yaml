kind: task
description: RMTS with arrays of 2 items, all the same or all different.
extends: arrays/rmts-16
objects:
  sample: {count: 2}
  left: {count: 2}
  right: {count: 2}
