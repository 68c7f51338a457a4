kind: family
description: The right kite of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [1.5, -1.038], [0.529, -1.404]]}
