"""Run `python -m unittest` and record it. The one argument is a JSON object of options."""

from __future__ import annotations

import json
import os
import sys
import unittest
from typing import Any

import demur_one_file  # type: ignore[import-not-found]
from demur_cases import record  # type: ignore[import-not-found]


def _fails(arguments: list[str]) -> bool:
    sys.argv[:] = ["python -m unittest", *arguments]
    program = unittest.main(module=None, testLoader=unittest.TestLoader(), exit=False)
    return not program.result.wasSuccessful()


def _forget(folder: str) -> None:
    """Two folders of tests that are not packages may each have a module of the same name."""
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if str(file).startswith(os.path.join(folder, name.split(".")[0])):
            del sys.modules[name]


def run(options: dict[str, Any]) -> bool:
    """Whether anything failed."""
    if options["model_test"]:
        demur_one_file.path = os.path.abspath(options["model_test"])
        return _fails([demur_one_file.__name__])
    if options["arguments"]:
        return _fails(options["arguments"])
    failed, import_path = False, set(sys.path)
    folders = [os.path.abspath(folder) for folder in options["folders"] if os.path.isdir(folder)]
    folders = folders or [os.getcwd()]
    for folder in folders:
        failed |= _fails(["discover", "-s", folder, "-p", options["pattern"]])
        if failed and options["stop_at_failure"]:
            break
        if folder != folders[-1] and folder not in import_path:
            _forget(folder)
    return failed


if __name__ == "__main__":
    _options = json.loads(sys.argv[1])
    sys.exit(record(lambda: run(_options), _options))
