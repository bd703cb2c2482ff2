"""`python -m grnm_gym` is the `grnm` command."""

from grnm_gym.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
