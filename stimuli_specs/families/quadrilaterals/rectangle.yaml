kind: family
description: The rectangle of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [1.5, -1], [0, -1]]}
