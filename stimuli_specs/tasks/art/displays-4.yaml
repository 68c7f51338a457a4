kind: task
description: Four symbols anywhere, for pretraining slots.
extends: art/displays-2
objects:
  items: {count: 4}
