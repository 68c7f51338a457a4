kind: suite
description: RMTS with arrays. Train with 16 items or with 2; test with 2 to 16, and with mixed arrays.
tasks: [arrays/rmts-16, arrays/rmts-2]
train: [original]
test:
  - {name: size-2, task: arrays/rmts-2}
  - {name: size-4, task: arrays/rmts-4}
  - {name: size-8, task: arrays/rmts-8}
  - {name: size-12, task: arrays/rmts-12}
  - {name: size-16, task: arrays/rmts-16}
  - {name: entropy-1, task: arrays/rmts-entropy-1}
  - {name: entropy-2, task: arrays/rmts-entropy-2}
  - {name: entropy-3, task: arrays/rmts-entropy-3}
