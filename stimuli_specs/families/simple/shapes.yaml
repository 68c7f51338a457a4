kind: family
description: Eight plain, filled shapes, for tasks that give them their sizes and colours.
style: {fill: true}
variants:
  - shape: {ellipse: {radius: 14}}
  - shape: {ellipse: {radius: 16, aspect: 0.5}}
  - shape: {rectangle: {width: 24, height: 24}}
  - shape: {polygon: {sides: 3, radius: 17}}
  - shape: {star: {points: 5, radius: 17, inner: 0.45}}
  - shape: {star: {points: 4, radius: 17, inner: 0.35}}
  - shape: {points: {points: [[-13, -12], [13, -12], [3, 0], [13, 12], [-13, 12], [-3, 0]]}}
  - shape: {points: {points: [[-12, -12], [-2, -12], [-2, 2], [12, 2], [12, 12], [-12, 12]]}}
