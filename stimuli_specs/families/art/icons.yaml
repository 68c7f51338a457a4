kind: family
description: The 100 icons of ART, as DejaVu Sans draws them, each stretched to a square.
shape:
  glyph:
    character:
      choice: "\
        ♨☯⚙☭☊♔&⚠♛✖☜⚑¶☈⚖➡<♭✉⧓∅❀@☰∏\
        €≠¢☸⬇♠♫⚄☺⬣⚡$©●☂♮☥✂☘§♻⚚↺♜▲\
        ♘✓♥☞☾▰⬟❜⚛☄✈♪∂⚱∫⬅☁⬆¥⚗♯☗⚓⚔☢\
        ⚘♝◆⌫☃✎∑∀☠☟★☎☀⚜∞∈∪+?~■☮%>✆"
    size: 36
    stretch: true
sizes:
  panel:
    shape:
      glyph: {size: 28}
