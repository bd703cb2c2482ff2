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
            heading_level: 3
            merge_init_into_class: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Using it:
      - agents.md
      - neural.md
      - your-agent.md
      - sb3.md
      - envs.md
      - custom-tasks.md
      - comparing.md
      - evolving.md
      - spiking.md
      - command-line.md
  - Results:
      - generic.md
      - results.md
      - paper.md
      - optimizers.md
      - spiking-results.md
      - neural-results.md
      - speed.md
  - Reference:
      - method.md
      - formats.md
      - architecture.md
      - api.md
