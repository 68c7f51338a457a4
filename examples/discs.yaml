kind: family
description: A black disc, for tasks that give it its size.
shape: {ellipse: {radius: 8}}
style: {fill: true, line_width: 0}
