# Is RMTS learned sooner after MTS? These commands take four minutes on one core of a 2.0 GHz Xeon:
#
#   cogrel evaluate --model object-files --task mts --test-family original --seeds 3 --out mts
#   cogrel evaluate analyses/transfer/rmts.yaml --out rmts
#   cogrel evaluate analyses/transfer/rmts.yaml --from mts --out rmts
#
# docs/subjects/evaluating.md gives the column `trials_to_criterion` of rmts/results.csv. The parents had
# reached 100% in 2,000 trials of MTS. With and without them, RMTS ended at 95.5% on new trials.
#
# We did not test why transfer was negative. This model compares objects from the start, so MTS may teach it
# only which places to compare, and those are the wrong places for RMTS.
kind: study
description: RMTS in short epochs, so that trials to criterion can be counted. Run it alone, and with --from.
models: [object-files]
tasks: [rmts]
test_families: [original]
seeds: 3
settings: {train_size: 8000, epoch_size: 320, epochs: 50, validation_size: 200, stop_accuracy: 0.9}
