kind: family
description: As controlled/irregular, with outlines three pixels wide.
extends: controlled/irregular
style: {line_width: 3}
