"""Draw the manual's sheet of the SVRT: python tools/draw_svrt.py docs/images/svrt.png"""

import sys

from PIL import Image, ImageDraw

import cogrel

CELL, ROWS, EXAMPLES, MARGIN = 132, 8, 2, 36
BLOCK = MARGIN + 2 * (EXAMPLES * CELL + 8)

sheet = Image.new("L", (3 * BLOCK, MARGIN + ROWS * CELL), 230)
pen = ImageDraw.Draw(sheet)
for problem in range(1, 24):
    column, row = divmod(problem - 1, ROWS)
    top = MARGIN + row * CELL
    pen.text((column * BLOCK + MARGIN - 6, top + 64), str(problem), fill=0, anchor="rm", font_size=18)
    trials = sorted(cogrel.trials(f"svrt/{problem}", n=2 * EXAMPLES), key=lambda trial: trial.label)
    for place, trial in enumerate(trials):
        left = column * BLOCK + MARGIN + place * CELL + 8 * trial.label
        sheet.paste(Image.fromarray(trial.images()[0]), (left, top))
        if row == place % EXAMPLES == 0:
            pen.text((left + CELL, MARGIN // 2), f"label {trial.label}", fill=0, anchor="mm", font_size=18)
sheet.save(sys.argv[1], optimize=True)
