kind: family
description: The SVRT's random outlines. Its problems set their sizes, and position them by their origins.
shape:
  contour: {radius: 26.25, hole: 0.095}
anchor: origin
