"""Private: shapes, relations, placement, rendering and trial sets.

A trial is made in five steps.

1. `stream` seeds a generator from the resolved specs, the stimulus seed, the split and the trial's index.
   Names, descriptions and rendering stay out of the seed. Labels come in shuffled blocks.
2. `scenes/answers` expands each answer into its alternatives, called plans. A plan says which objects are
   copies of each other, and which must differ. Relations of attributes are first restated in one dimension
   (`relations/statements`), and a relation between relations as every pattern that makes it true
   (`scenes/analogies`).
3. `scenes/casting` asks the family for one `Sprite` for each set of copies. Copies repeat its pixels, and a
   different object is compared with the others on its pixels, or with `up_to` on its outline
   (`families/controls`). `families/identity` rejects a foil that would be seen as a copy. `scenes/dealing`
   then draws the task's attributes and counts, and `scenes/attributes` redraws each object with them.
4. `scenes/placement` places the objects in order. Each relation finds every position that it allows the next
   object, and then checks the result.
5. The scene is kept only if no other answer is true of it. With a `camera`, it is a floor plan, which is
   path-traced when its pixels are asked for.

Cairo draws wide, filled and anti-aliased ink, and all SVG and PDF. Its one-pixel stroke lays 12 to 60% more
ink than the published outlines, and a thinner one breaks, so `rendering/raster` steps crisp hairlines itself.
"""
