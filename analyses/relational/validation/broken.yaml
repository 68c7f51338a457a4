kind: family
description: Stars, each cut into four pieces that are moved apart.
shape:
  star: {points: {integer: [3, 6]}, radius: 20, inner: 0.6, rotation: {uniform: [0, 360]}, split: 3}
different: {vary: [points]}
sizes:
  panel:
    shape:
      star: {radius: 11, split: 2}
