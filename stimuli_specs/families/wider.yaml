kind: family
description: Irregular polygons with outlines three pixels wide.
extends: irregular
style: {line_width: 3}
