kind: task
description: Six symbols anywhere, for pretraining slots.
extends: art/displays-2
objects:
  items: {count: 6}
