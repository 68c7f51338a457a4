kind: family
description: Irregular polygons filled with black.
extends: irregular
style: {fill: true}
