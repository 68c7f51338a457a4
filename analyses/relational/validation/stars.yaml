kind: family
description: Stars that differ in their number of points.
shape:
  star: {points: {integer: [4, 7]}, radius: {uniform: [20, 26]}, inner: 0.6, rotation: {uniform: [0, 360]}}
different: {vary: [points]}
