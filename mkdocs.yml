site_name: cogrel
site_description: Has a network learned the relation "same", or a shortcut?
site_dir: site
strict: true

theme:
  name: material
  # The manual then asks no other site for fonts.
  font: false
  palette: {primary: blue grey}
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight, toc.follow]

extra_css: [style.css]

hooks: [tools/manual/hooks.py]

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.snippets: {check_paths: true}
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - install.md
      - start.md
      - glossary.md
      - changelog.md
  - Guides:
      - guides/generalise.md
      - guides/shortcut.md
      - guides/new-task.md
      - guides/layers.md
      - guides/animals.md
      - guides/people.md
      - guides/cluster.md
      - guides/methods.md
  - Stimuli:
      - stimuli/gallery.md
      - stimuli/built-in.md
      - stimuli/paradigms.md
      - stimuli/clevr-art.md
      - stimuli/specs.md
      - stimuli/designs.md
      - stimuli/pictures.md
      - stimuli/audit.md
  - Subjects:
      - subjects/evaluating.md
      - subjects/scale.md
      - subjects/models.md
      - subjects/small-forms.md
      - subjects/encoders.md
      - subjects/vlm.md
      - subjects/experiments.md
  - Analysis:
      - analysis/report.md
      - analysis/probes.md
      - analysis/statistics.md
      - analysis/tables.md
      - analysis/comparison.md
      - analysis/profiles.md
  - Results:
      - results/published.md
      - results/relational.md
      - results/speed.md
  - Reference:
      - reference/commands.md
      - reference/specs.md
      - reference/models.md
      - reference/python.md
      - formats.md
      - architecture.md
