kind: task
description: Are the 4 items of an array all the same, or all different?
extends: arrays/sd-16
suite: premack  # So few items can be drawn from every family.
objects:
  items: {count: 4}
