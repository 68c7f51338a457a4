kind: family
description: Solid letters in colour. There are few, so unrelated objects often match.
shape:
  glyph: {character: {choice: CEFGPR}, size: 34}
style: {colour: {rgb: [0, 240]}}
different: {vary: [character]}
