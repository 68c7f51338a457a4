kind: task
description: RMTS with arrays of 2 items, all the same or all different.
extends: arrays/rmts-16
suite: premack  # So few items can be drawn from every family.
objects:
  sample: {count: 2}
  left: {count: 2}
  right: {count: 2}
