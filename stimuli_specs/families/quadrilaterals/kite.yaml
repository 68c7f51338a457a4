kind: family
description: The kite of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [1.77, -1.007], [0.766, -1.29]]}
