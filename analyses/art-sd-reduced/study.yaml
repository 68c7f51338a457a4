# OCRAbs and the six slot baselines on ART same/different, small enough for one CPU core.
#
#     sh analyses/art-sd-reduced/pretrain.sh slots    # optional: this study reads the slots that lie beside it
#     cogrel evaluate analyses/art-sd-reduced/study.yaml --out results
#
#                here                                                  published
#   encoder      32 px, 2 convolutions of 32, 3 slots, inverted input  128 px, 4 of 64, 6 slots
#   decoder      patches, which is cogrel's own                        spatial broadcast
#   pretraining  4,000 displays of two symbols, the best of 6 epochs   750 epochs
#   reasoning    2 transformer layers, hidden widths of 128            6 layers, widths of up to 512
#   training     2,000 problems, each encoded once, for 10 epochs      4,900 problems for 50 to 150 epochs
#
# The slots have a foreground ARI of 0.90 (SE 0.01) on 300 new displays of the pretraining symbols, though their
# reconstructions are still blobs. docs/results/published.md says why three models do not fit their training set.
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
