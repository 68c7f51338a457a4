kind: family
description: The parallelogram of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [0.983, -0.896], [-0.517, -0.896]]}
