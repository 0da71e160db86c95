"""The `review` command. Commands parse, call the library and print.

Modules here import the library inside their functions, so that `--help` stays quick.
"""

from reviewer.cli.review import main

__all__ = ["main"]
