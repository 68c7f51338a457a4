kind: family
description: As controlled/irregular, without the top side.
extends: controlled/irregular
shape:
  irregular-polygon: {closed: false}
