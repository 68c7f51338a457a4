# A study: every model on every task, once for each seed.
# Run it with: cogrel evaluate THIS_FILE --out results
kind: study
version: 1
description: The positive control on match-to-sample.

models: [object-files]  # `cogrel list models`, or file.py:Name
suites: [premack]
tasks: [mts]  # leave this out for all of the suite's tasks
seeds: 2
scale: quick  # or paper

# Any training setting, or a model's own option as model.NAME.
settings:
  train_size: 1000

# To try several values of some settings, list them. Every combination is run.
# grid:
#   learning_rate: [1e-3, 1e-4]

# Where slot models, such as ocrabs, get their weights: a suite to pretrain on, or {weights: FILE}.
# pretraining: svrt-1000

# Used with --executor slurm.
# slurm:
#   partition: gpu
#   gpus: 1
#   time: 4h
#   memory: 16G
#   setup: [module load cuda]
