"""Runs unbubble from a checkout: `python cli.py recommend 42`."""

from unbubble.cli import main

if __name__ == "__main__":
    main()
