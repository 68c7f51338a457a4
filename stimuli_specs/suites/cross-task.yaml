kind: suite
description: Train on MTS alone and test on RMTS, after the crows of Smirnova et al. (2015).
tasks: [mts]
train: [original]
test:
  - {name: mts}
  - {name: rmts, task: rmts}
