kind: family
description: The rhombus of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.3, 0], [0.392, -0.931], [-0.908, -0.931]]}
