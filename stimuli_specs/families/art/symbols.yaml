kind: family
description: 192 further symbols of DejaVu Sans, drawn as ART's icons are, for pretraining slots.
extends: art/icons
# Each differs from every icon, and from the others, by over 20% in mean pixel value.
shape:
  glyph:
    character:
      choice: "\
        ☌☙☚☛☡☧☫☬☿♀♂♃♄♅♆♇♊♋♌♍♎♑♒♓♖\
        ♬♳♽⚌⚒⚞⚟⚢⚣⚤⚦⚧⚨⚩⚮⚰⚷⚸⛀⛁⛢✁✄✌✍\
        ✏✐✑✞✟✡✻❁❂❝❞❡❢❦❧❩❪❲➘➩➫➯➳➴➼\
        ▣▤▥▧▨▱▶◀◊◟◢◤◥◧◨◫→↕↚↜↝↯↰↱↲\
        ↴↵↶↷↸↻↼⇂⇅⇇⇎⇕⇖⇗⇬⇰⇱⇲⇶∄∉∌∓∛∝\
        ∠∥∦∧∭∯∺∽∾≀≂≃≅≆≈≍≏≔≝≣≤≥≦≧≨\
        ≩≪≫≰≱≶≷≸≹⊀⊁⊅⊆⊉⊊⊧⊪⊰⊱⊻⊼⊾⋐⋑⋒\
        ⋓⋔⋕⋘⋙⋚⋛⋜⋝⋠⋡⋥⋨⋩⋵⋸⋽"
