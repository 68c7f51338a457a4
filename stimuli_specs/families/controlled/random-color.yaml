kind: family
description: As controlled/irregular, with every object in a colour of its own.
extends: controlled/irregular
up_to:
  colour: {rgb: [0, 200]}
