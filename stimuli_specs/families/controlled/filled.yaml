kind: family
description: As controlled/irregular, filled with black.
extends: controlled/irregular
style: {fill: true}
