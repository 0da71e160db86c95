"""An observer that notes which of the changed statements run.

Tracing slows every line of a suite, and competes with the project's own coverage tool. So a probe
is compiled in before each changed statement instead. No file is altered and no line moves.
"""

from __future__ import annotations

import ast
import builtins
import os
import sys
from collections import Counter
from importlib.machinery import SourceFileLoader
from typing import Any

from demur_events import JOB, emit  # type: ignore[import-not-found]

SETTINGS = JOB["observers"][__name__]
_PLACES = {os.path.join(JOB["root"], path): at for path, at in SETTINGS["places"].items()}
_get_code = SourceFileLoader.get_code
_probed: set[str] = set()
_test = ""
_reports: Counter[int] = Counter()
# The first test to reach a statement may fail, so a few more are reported.
_MOST_REPORTS = float("inf") if SETTINGS["every_test"] else 25


class _Seen(dict):  # type: ignore[type-arg]
    """A lookup is the whole cost of a probe, after its first time in a test."""

    def __missing__(self, probe: int) -> None:
        self[probe] = None
        _reports[probe] += 1
        if _reports[probe] <= _MOST_REPORTS:
            emit("reached", probe=probe, test=_test)


class _Prober(ast.NodeTransformer):
    def __init__(self, places: dict[str, int]) -> None:
        self._places = places

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.expr):
            return node
        self.generic_visit(node)
        if not isinstance(node, ast.stmt) or f"{node.lineno}:{node.col_offset}" not in self._places:
            return node
        number = self._places[f"{node.lineno}:{node.col_offset}"]
        probe = ast.parse(f"__demur_seen__[{number}]").body[0]
        for part in ast.walk(probe):
            ast.copy_location(part, node)
        return [probe, node]


def _probed_code(loader: SourceFileLoader, name: str) -> Any:
    """Never cached, so the bytecode on disk stays the project's own."""
    __tracebackhide__ = True
    path = os.path.normpath(loader.path)
    # A loader that compiles in its own way, as a run-time type checker's does, is left alone.
    if path not in _PLACES or type(loader).source_to_code is not SourceFileLoader.source_to_code:
        return _get_code(loader, name)
    tree = _Prober(_PLACES[path]).visit(ast.parse(loader.get_data(path), loader.path))
    _probed.add(path)
    return compile(tree, loader.path, "exec", dont_inherit=True)


_seen = builtins.__dict__["__demur_seen__"] = _Seen()
SourceFileLoader.get_code = _probed_code  # type: ignore[assignment]
emit("watching", what="probes")


def test_started(test: str) -> None:
    global _test
    _test = test
    _seen.clear()


def finished() -> None:
    """Another import hook may have loaded a file, which then ran with no probe in it."""
    modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
    files = (module.__dict__.get("__file__") for module in modules)
    loaded = {os.path.normpath(file) for file in files if isinstance(file, str)}
    for path in loaded & _PLACES.keys() - _probed:
        emit("unwatched", probes=list(_PLACES[path].values()))
