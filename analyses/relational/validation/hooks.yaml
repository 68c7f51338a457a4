kind: family
description: An open hook and its mirror image, in a wide line.
shape:
  points:
    points: [[-6, -18], [6, -18], [6, 18], [-10, 8]]
    closed: false
    mirror: {choice: [false, true]}
style: {line_width: 2}
different: {vary: [mirror]}
