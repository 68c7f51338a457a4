kind: task
description: Three symbols anywhere, for pretraining slots.
extends: art/displays-2
objects:
  items: {count: 3}
