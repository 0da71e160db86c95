"""Write the `.pyc` files that a job lists. Run with -I -S, so that no project code runs."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import py_compile
import sys
import warnings
from pathlib import Path


def compile_file(source: str, target: str) -> None:
    """A target that neither this Python nor its pytest would load is left unwritten.

    So is one whose source compiles with a warning, since a project can make that an error.
    """
    if target.endswith(f".{sys.implementation.cache_tag}.pyc"):
        warnings.simplefilter("error")
        py_compile.compile(source, target, doraise=True)
    elif "-pytest-" in os.path.basename(target):
        rewrite = importlib.import_module("_pytest.assertion.rewrite")
        if target.endswith(rewrite.PYC_TAIL):
            warnings.simplefilter("error")
            status, code = rewrite._rewrite_test(Path(source), None)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "wb") as file:
                rewrite._write_pyc_fp(file, status, code)


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_bytes())
    sys.path += job["libraries"]
    for target, source in job["files"].items():
        # These are pytest's private functions. Without them, it only has to rewrite the file again.
        with contextlib.suppress(Exception), warnings.catch_warnings():
            compile_file(source, target)


if __name__ == "__main__":
    main()
