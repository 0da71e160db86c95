"""Small programs that run before or beside a command, with the standard library alone."""

import os
import sys
from pathlib import Path

_FOLDER = Path(__file__).resolve().parent
# Not a virtual environment's copy, which could not find the standard library in a sandbox.
_PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
_PREFIXES = {Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
HELPER_PATHS = [_FOLDER, _PYTHON, *sorted(p / name for p in _PREFIXES for name in ("lib", "lib64"))]
"""What a sandbox must show for a helper to run inside."""


def helper(name: str, *arguments: str) -> list[str]:
    return [str(_PYTHON), "-I", "-S", str(_FOLDER / f"{name}.py"), *arguments]


def helper_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
