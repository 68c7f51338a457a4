kind: study
description: A plain network on a task of each kind, at the quick scale.
models: [small-cnn]
tasks: [../../examples/transposition.yaml, ../../examples/more-dots.yaml, ../../examples/mts-by-colour.yaml,
        cvr/size, cvr/shape, cvr/inside, crows/identity, kotovsky-gentner/rows]
settings: {model.grey: false}

# One seed and 200 test trials a condition show that a task can be learned, and little more. See counts.csv.
