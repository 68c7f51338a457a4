# OCRAbs and the six slot baselines on ART same/different, small enough for one CPU core.
# docs/results/slot-models.md has the command that made slots.safetensors.
kind: study
models: [ocrabs, slot-transformer, slot-rn, slot-in, slot-corelnet, slot-esbn, slot-gamr]
suites: art-m50
tasks: art/sd
seeds: 1
settings:
  train_size: 2000
  validation_size: 200
  test_size: 1000
  cached_draws: 1
  epochs: 10
  batch_size: 32
  learning_rate: 1.0e-3
  schedule: cosine
  warmup_steps: 30
  model:
    # The encoder, as it was pretrained.
    weights: slots.safetensors
    slots: 3
    resolution: 32
    width: 32
    encoder_depth: 2
    input_range: inverted
    # Each of these goes to the models that have it.
    depth: 2
    heads: 4
    head_width: 16
    mlp_width: 128
    hidden: 128
    key_width: 64
