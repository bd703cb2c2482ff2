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
  - Tutorials:
      - Your own env: tutorials/env.md
      - Your own agent: tutorials/agent.md
      - A Stable-Baselines3 script: tutorials/sb3.md
  - Using it:
      - glossary.md
      - Learners, tasks and evaluate: agents.md
      - neural.md
      - modulators.md
      - your-agent.md
      - sb3.md
      - envs.md
      - custom-tasks.md
      - comparing.md
      - evolving.md
      - optimizers.md
      - spiking.md
      - command-line.md
  - Results:
      - Overview: results/index.md
      - results/general.md
      - results/specialists.md
      - results/sb3.md
      - results/evolution.md
      - results/comparing.md
      - results/learners.md
      - results/neural.md
      - results/paper-2015.md
      - results/paper-2007.md
      - results/speed.md
  - Reference:
      - method.md
      - formats.md
      - architecture.md
      - api.md
