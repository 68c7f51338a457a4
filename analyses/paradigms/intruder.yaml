kind: study
description: A longer training on the intruder, which small-cnn does not learn at the quick scale.
models: [small-cnn]
tasks: [intruder-96.yaml]
settings: {train_size: 33000, epochs: 3, batch_size: 32, learning_rate: 1e-3}

# The images and batches are smaller than at the quick scale, the rate is lower, and there are more trials.
# The one seed ends at ceiling (99.5 to 100% in counts.csv), and so says nothing about the effect of
# regularity.
