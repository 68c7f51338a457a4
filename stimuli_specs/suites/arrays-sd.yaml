kind: suite
description: SD with arrays. Train with 16 items or with 2; test with 2 to 16, and with mixed arrays.
tasks: [arrays/sd-16, arrays/sd-2]
train: [original]
test:
  - {name: size-2, task: arrays/sd-2}
  - {name: size-4, task: arrays/sd-4}
  - {name: size-8, task: arrays/sd-8}
  - {name: size-12, task: arrays/sd-12}
  - {name: size-16, task: arrays/sd-16}
  - {name: entropy-1, task: arrays/sd-entropy-1}
  - {name: entropy-2, task: arrays/sd-entropy-2}
  - {name: entropy-3, task: arrays/sd-entropy-3}
