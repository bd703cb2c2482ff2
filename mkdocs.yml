site_name: grnm-gym
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
