kind: task
description: Are the 2 items of an array all the same, or all different?
extends: arrays/sd-16
objects:
  items: {count: 2}
