kind: family
description: Random closed contours, as in the SVRT. A different object is an independent one.
shape:
  contour: {radius: 26.25, hole: 0.095}
anchor: centroid
sizes:
  panel:
    shape:
      contour: {radius: 12.5, hole: 0.1}
