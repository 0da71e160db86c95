"""An observer for tests that were written for the other side of a change.

One name that is gone would fail a whole module at its imports, and mask what its other tests do.
Here the import succeeds, and only the tests that use the name fail.
"""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import os
import sys
import types
from typing import Any

from demur_events import JOB  # type: ignore[import-not-found]

SETTINGS = JOB["observers"][__name__]
TEST_FILES = {os.path.join(JOB["root"], path) for path in SETTINGS["test_files"]}
_NAMES = set(SETTINGS["missing"])
_import = builtins.__import__
_testing = False


class Missing:
    """Goes along with anything while tests are collected, and fails the test that uses it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _use(self, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        if _testing:
            raise ImportError(f"cannot import name '{self._name}'")
        return self

    __call__ = __getitem__ = __add__ = __sub__ = __mul__ = __or__ = __lt__ = __gt__ = _use

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "pytest")):
            raise AttributeError(f"'{self._name}' has no attribute '{name}'")
        return self._use()

    def __eq__(self, other: object) -> bool:
        return self._use() is other

    def __hash__(self) -> int:
        return hash(self._name)

    def __iter__(self) -> Any:
        return iter([self._use()])

    def __mro_entries__(self, bases: Any) -> tuple[type, ...]:
        return (type(self._name, (), {"__init__": lambda *_, **__: self._use() and None}),)

    def __repr__(self) -> str:
        return f"<missing '{self._name}'>"


def _find(name: str) -> Any:
    if name not in SETTINGS["moves"]:
        return Missing(name)
    home, attribute = SETTINGS["moves"][name]
    module = importlib.import_module(home)
    return getattr(module, attribute) if attribute else module


class _MissingModule(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _find(name)


def _provide_module(name: str) -> None:
    parent, _, last = name.rpartition(".")
    if parent:
        _provide_module(parent)
    if name in SETTINGS["modules"] and name not in sys.modules:
        moved = last in SETTINGS["moves"] and not SETTINGS["moves"][last][1]
        sys.modules[name] = _find(last) if moved else _MissingModule(name)
        if parent:
            setattr(importlib.import_module(parent), last, sys.modules[name])


def _tolerant_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    __tracebackhide__ = True
    if not globals or globals.get("__file__") not in TEST_FILES:
        return _import(name, globals, locals, fromlist, level)
    _provide_module(importlib.util.resolve_name("." * level + name, globals.get("__package__")))
    module = _import(name, globals, locals, fromlist, level)
    absent = [part for part in fromlist or () if part in _NAMES and not hasattr(module, part)]
    if not absent:
        return module
    present = {part: getattr(module, part) for part in fromlist if hasattr(module, part)}
    return types.SimpleNamespace(**present, **{part: _find(part) for part in absent})


if _NAMES:
    builtins.__import__ = _tolerant_import


def collected() -> None:
    global _testing
    _testing = True
