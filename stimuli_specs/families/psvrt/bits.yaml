kind: family
description: The PSVRT's random patterns of black and white pixels. They need a grey background.
shape:
  bits: {side: 4}
