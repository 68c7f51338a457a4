kind: family
description: A thin open tick that differs only in size.
shape:
  points:
    points: [[-12, 4], [-8, 10], [12, -10]]
    closed: false
    scale: {choice: [0.8, 1.1, 1.4, 1.7]}
different: {vary: [scale]}
