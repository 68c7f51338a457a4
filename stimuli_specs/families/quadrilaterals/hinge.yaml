kind: family
description: The hinge of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [0.98, -1.393], [-0.248, -0.533]]}
