kind: family
description: The trapezoid of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [0.724, -1.2], [-0.227, -1.2]]}
