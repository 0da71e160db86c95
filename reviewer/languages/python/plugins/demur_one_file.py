"""A test label that stands for one file, wherever it lies: the test that a model wrote.

The file may hold plain test functions as well as `TestCase` classes.
"""

from __future__ import annotations

import inspect
import os
import sys
import unittest
from typing import Any

path = ""
function_base: Any = unittest.TestCase
"""The class that plain functions are run in."""


def _as_case(name: str, function: Any) -> Any:
    def run(self: Any) -> None:
        outcome = function()
        if inspect.iscoroutine(outcome):
            import asyncio  # slow to import

            asyncio.run(outcome)

    members = {"runTest": run, "id": lambda self: name, "__module__": function.__module__}
    return type(name, (function_base,), members)()


class _Loader(unittest.TestLoader):
    def loadTestsFromModule(self, module: Any, *arguments: Any, **named: Any) -> Any:
        suite = super().loadTestsFromModule(module, *arguments, **named)
        for name, value in vars(module).items():
            is_own = inspect.isfunction(value) and value.__module__ == module.__name__
            if is_own and name.startswith("test"):
                suite.addTest(_as_case(name, value))
        return suite


def load_tests(*_: Any) -> Any:
    top = os.path.dirname(path)
    while os.path.isfile(os.path.join(top, "__init__.py")):
        top = os.path.dirname(top)
    if top not in sys.path:
        sys.path.insert(0, top)
    loader: Any = _Loader()
    loader._top_level_dir = top
    return loader._find_test_path(path, "*.py")[0]
