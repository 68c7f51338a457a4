kind: task
description: Five symbols anywhere, for pretraining slots.
extends: art/displays-2
objects:
  items: {count: 5}
