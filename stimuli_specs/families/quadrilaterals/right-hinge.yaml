kind: family
description: The right hinge of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [1.064, -1.268], [-0.296, -0.634]]}
