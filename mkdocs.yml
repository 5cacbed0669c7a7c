site_name: Handful
site_description: Turn wide labelled data into a few short formulas over a handful of columns
strict: true
use_directory_urls: false  # so that it also opens from the disk
exclude_docs: |
  site/*.py
  __pycache__/
hooks: [docs/site/hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, src]
extra_css: [site/style.css]
extra:
  generator: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # a reader's browser asks no other host for anything
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 1
            inherited_members: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
            show_attribute_values: false
            line_length: 80

# The hooks make the pages that docs/ lacks, and fill "Python API".
nav:
  - Home: index.md
  - Getting started: getting-started.md
  - Find a model:
      - gene-panel.md
      - markers.md
      - score-card.md
      - numbers.md
      - laws.md
      - survival.md
      - spam-filter.md
      - pictures.md
  - Your data:
      - input.md
      - samples.md
  - Judge a model:
      - validation.md
      - report.md
      - measures.md
  - Use a model:
      - risks.md
      - new-data.md
      - exports.md
  - How it works:
      - method.md
      - benchmarks.md
      - classic.md
      - papers.md
  - Reference:
      - command-line.md
      - options.md
      - python.md
      - Python API: []
      - clusters.md
      - model-format.md
      - glossary.md
  - Project:
      - changelog.md
      - contributing.md
      - architecture.md
      - licence.md
