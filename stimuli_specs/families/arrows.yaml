kind: family
description: Arrows with one head or two. A different one has its heads the other way round.
shape:
  arrow:
    head: {integer: [4, 10]}
    rotation: {integer: [0, 135]}
    sense: {choice: [inward, outward]}
    scale: 0.89
anchor: origin
variants:
  - weight: 3
    shape:
      arrow: {ends: {choice: [lower, upper], weights: [2, 1]}}
    different: {vary: [ends, sense]}
  - weight: 1
    shape:
      arrow: {ends: both}
    different: {vary: sense}
sizes:
  panel:
    shape:
      arrow: {head: {integer: [4, 7], mode: 4}, scale: 0.85}
    padding: 4
