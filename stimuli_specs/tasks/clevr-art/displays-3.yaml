kind: task
description: Three solids anywhere, for pretraining slots.
extends: clevr-art/displays-2
objects:
  items: {count: 3}
