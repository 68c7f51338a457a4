kind: family
description: The irregular quadrilateral of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [0.227, -1.24], [-0.45, -1.058]]}
