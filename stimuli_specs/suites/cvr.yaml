kind: suite
description: "Fifteen rules of CVR (Zerroug et al. 2022): find the odd one of four images."
tasks: [cvr/shape, cvr/rotation, cvr/flip, cvr/position, cvr/size, cvr/colour, cvr/count, cvr/inside,
        cvr/contact, cvr/shape-colour, cvr/colour-inside, cvr/size-inside, cvr/position-size,
        cvr/inside-count, cvr/shape-contact]
train: [cvr/contours]
test: [cvr/contours]
trials: {train: 10000, validation: 500, test: 1000}
pooled: {name: CVR, tasks: "cvr/*"}
