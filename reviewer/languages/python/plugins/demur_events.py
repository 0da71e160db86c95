"""The part of a test run that is the same for every runner: the job, the selection and the log.

A runner's plugin reports what happens through this module, as one JSON line for each event. Lines
are written at once, so a run that dies still shows how far it came.

The job may name observers: modules in this folder that watch the run. Each may define
`collected()`, `test_started(test)`, `test_finished()` and `finished()`, and finds its own settings
in `JOB["observers"][__name__]`.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import json
import os
import sys
import zlib
from traceback import walk_tb
from typing import Any

with open(os.environ["DEMUR_JOB"], encoding="utf-8") as _file:
    JOB = json.load(_file)
# Opened now and written with os.write, because tests mock `open` and `json`.
_EVENTS = os.open(JOB["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_write, _encode = os.write, json.JSONEncoder().encode
_WANTED = None if JOB["select"] is None else set(JOB["select"])
_EXCLUDED = set(JOB["exclude"])
_FILES = {os.path.abspath(test.split("::")[0]) for test in _WANTED or ()}
_observers: list[Any] = []
_KINDS = (
    ("assertion", {"AssertionError", "Failed"}),
    ("missing-name", {"ImportError", "NameError", "AttributeError", "FixtureLookupError"}),
    ("timeout", {"TimeoutError", "Timeout"}),
    ("misuse", {"TypeError", "OSError"}),
    ("build", {"SyntaxError"}),
    ("exit", {"SystemExit", "KeyboardInterrupt"}),
)
_OTHER_NAMES = {"assertion": ["AssertionError", "Failed"], "timeout": ["TimeoutError", "Timeout"]}


def emit(event: str, **fields: Any) -> None:
    _write(_EVENTS, (_encode({"event": event, **fields}) + "\n").encode())


def shorten(text: str, limit: int) -> str:
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]}\n[...]\n{text[-half:]}"


def load_observers() -> None:
    _observers[:] = [importlib.import_module(name) for name in JOB["observers"]]


def notify(moment: str, *arguments: Any) -> None:
    for observer in _observers:
        if hasattr(observer, moment):
            getattr(observer, moment)(*arguments)


def may_hold_selected(path: str) -> bool:
    """Whether a file or folder needs to be searched for tests."""
    if _WANTED is None or os.path.basename(path) == "__init__.py":
        return True
    return any((file + os.sep).startswith(path + os.sep) for file in _FILES)


def is_selected(test: str) -> bool:
    if JOB["shard"] and zlib.crc32(test.encode()) % JOB["shard"][1] != JOB["shard"][0] - 1:
        return False
    if test in _EXCLUDED:
        return False
    if _WANTED is None or test in _WANTED:
        return True
    parts = test.split("[")[0].split("::")
    return any("::".join(parts[: end + 1]) in _WANTED for end in range(len(parts)))


def rank(test: str) -> int:
    """The key to sort tests by, when the job asks for an order."""
    starts = (test == part or test.startswith((part + "::", part + "[")) for part in JOB["order"])
    return next((place for place, found in enumerate(starts) if found), len(JOB["order"]))


def _lacks_package(error: BaseException) -> bool:
    """Whether an error or a skip comes from importing a package that is not installed."""
    if any(frame.f_code.co_name == "importorskip" for frame, _ in walk_tb(error.__traceback__)):
        return True
    is_wrapper = isinstance(error, ImportError) or type(error).__name__ in ("Skipped", "SkipTest")
    cause = error.__cause__ or (error.__context__ if is_wrapper else None)
    return any(
        isinstance(each, ModuleNotFoundError)
        and (each.name or "").split(".")[0] not in (*JOB["names"], "test", "tests")
        for each in (error, cause)
    )


def describe(error: BaseException) -> dict[str, Any]:
    frames, link = [], error.__traceback__
    while link is not None:
        if link.tb_frame.f_code.co_filename.startswith(JOB["root"] + os.sep):
            frames.append([link.tb_frame.f_code.co_filename, link.tb_lineno])
        link = link.tb_next
    try:
        words = str(error)
    except Exception:
        words = ""
    own, *bases = [kind.__name__ for kind in type(error).__mro__]
    # Every error derives from these three, so a model that predicts one of them predicts nothing.
    names = [own, *(base for base in bases if base not in ("Exception", "BaseException", "object"))]
    kind = next((kind for kind, classes in _KINDS if classes.intersection(names)), "crash")
    kind = "missing-module" if _lacks_package(error) else kind
    return {
        "kind": kind,
        "raised": names + _OTHER_NAMES.get(kind, []),
        "message": shorten(f"{type(error).__name__}: {words}".strip(": "), 1500),
        "frames": frames[:10] + frames[10:][-10:],
    }


def _misplaced_modules() -> list[str]:
    """The project's modules that were loaded from anywhere but the tree."""
    library = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
    root, checkout, names = JOB["root"] + os.sep, JOB["checkout"] + os.sep, set(JOB["names"])
    found, real = [], functools.lru_cache(maxsize=None)(os.path.realpath)
    for name, module in list(sys.modules.items()):
        file = module.__dict__.get("__file__") if type(module) is type(builtins) else None
        if not isinstance(file, str) or not os.path.isabs(file):
            continue
        folder, name_in_folder = os.path.split(file)
        file = real(file) if os.path.islink(file) else os.path.join(real(folder), name_in_folder)
        installed = "site-packages" in file or "dist-packages" in file
        if (file.startswith(root) and not installed) or (
            file.startswith(library) and not installed
        ):
            continue
        ours = name.split(".")[0] in names and name.split(".")[0] != "pytest"
        from_checkout = file.startswith(checkout) and not installed
        if ours or (from_checkout and not file.startswith(tuple(JOB["allowed"]))):
            found.append(f"{name} from {file}")
    return sorted(found)


def finish(worker: bool = False) -> None:
    notify("finished")
    emit("finished", misplaced=_misplaced_modules()[:5], worker=worker)
