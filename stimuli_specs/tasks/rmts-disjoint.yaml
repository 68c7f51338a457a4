kind: task
description: RMTS in which no two pairs share an object, so that matching objects cannot solve it.
extends: rmts
always: [{no-shared-objects: [sample, left, right]}]
