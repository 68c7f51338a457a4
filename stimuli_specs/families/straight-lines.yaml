kind: family
description: Straight lines at four angles. A different one has another length.
shape:
  line:
    length: {integer: [16, 60], step: 4}
    rotation: {choice: [0, 45, 90, 135]}
different: {vary: length}
anchor: origin
sizes:
  panel:
    shape:
      line: {length: {integer: [8, 32], step: 4}}
