"""A pytest plugin that selects tests and writes down what happened, one JSON line an event.

Lines are written as they happen, so a run that dies still shows how far it came.
"""

from __future__ import annotations

import builtins
import json
import os
import sys
import zlib
from typing import Any, Iterator

import pytest

with open(os.environ["DEMUR_JOB"], encoding="utf-8") as _file:
    JOB = json.load(_file)
# Opened now and written with os.write, because tests mock `open` and `json`.
_EVENTS = os.open(JOB["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_write, _encode = os.write, json.JSONEncoder().encode
_WANTED = None if JOB["select"] is None else set(JOB["select"])
_FILES = {os.path.abspath(test.split("::")[0]) for test in _WANTED or ()}
_PYTEST = tuple(int(part) for part in pytest.__version__.split(".")[:1])


def emit(kind: str, **fields: Any) -> None:
    _write(_EVENTS, (_encode({"kind": kind, **fields}) + "\n").encode())


def _short(text: str, limit: int) -> str:
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]}\n[...]\n{text[-half:]}"


def _ignored(path: str) -> bool | None:
    if _WANTED is None or os.path.basename(path) == "__init__.py":
        return None
    return None if any((file + os.sep).startswith(path + os.sep) for file in _FILES) else True


if _PYTEST >= (7,):

    def pytest_ignore_collect(collection_path: Any) -> bool | None:
        return _ignored(str(collection_path))
else:

    def pytest_ignore_collect(path: Any) -> bool | None:  # type: ignore[misc]
        return _ignored(str(path))


def _chosen(test: str) -> bool:
    if JOB["shard"] and zlib.crc32(test.encode()) % JOB["shard"][1] != JOB["shard"][0] - 1:
        return False
    if _WANTED is None or test in _WANTED:
        return True
    parts = test.split("[")[0].split("::")
    return any("::".join(parts[: end + 1]) in _WANTED for end in range(len(parts)))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    emit("offered", count=len(items))
    items[:] = [item for item in items if _chosen(item.nodeid)]


def pytest_collection_finish(session: Any) -> None:
    emit("collected", tests=[item.nodeid for item in session.items])


def _describe(excinfo: Any) -> dict[str, Any]:
    error = excinfo.value
    # pytest wraps what a module raised on import.
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error.__context__ or error
    frames, link = [], error.__traceback__
    while link is not None:
        if link.tb_frame.f_code.co_filename.startswith(JOB["root"] + os.sep):
            frames.append([link.tb_frame.f_code.co_filename, link.tb_lineno])
        link = link.tb_next
    try:
        words = str(error)
    except Exception:
        words = ""
    return {
        "raised": [kind.__name__ for kind in type(error).__mro__],
        "message": _short(f"{type(error).__name__}: {words}".strip(": "), 1500),
        "frames": frames[:10] + frames[10:][-10:],
    }


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Iterator[None]:
    report = (yield).get_result()  # type: ignore[attr-defined]
    if call.excinfo is not None:
        report.demur = _describe(call.excinfo)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Iterator[None]:
    report = (yield).get_result()  # type: ignore[attr-defined]
    call = getattr(report, "call", None)
    if call is not None and call.excinfo is not None:
        report.demur = _describe(call.excinfo)


def _record(report: Any, phase: str) -> None:
    outcome = "xfailed" if hasattr(report, "wasxfail") and report.skipped else report.outcome
    fields = dict(getattr(report, "demur", {}))
    if report.failed:
        fields["detail"] = _short(report.longreprtext, 4000)
        fields.setdefault("message", _short(report.longreprtext, 1500))
    line = report.location[1] if phase != "collect" else None
    line = None if line is None else line + 1
    seconds = getattr(report, "duration", 0)
    emit(
        "result",
        id=report.nodeid,
        phase=phase,
        outcome=outcome,
        line=line,
        seconds=seconds,
        **fields,
    )


def pytest_runtest_logstart(nodeid: str) -> None:
    emit("started", id=nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        _record(report, report.when)


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        _record(report, "collect")


def _strays() -> list[str]:
    """The project's modules that were loaded from anywhere but the tree."""
    library = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
    root, checkout, names = JOB["root"] + os.sep, JOB["checkout"] + os.sep, set(JOB["names"])
    found = []
    for name, module in list(sys.modules.items()):
        file = module.__dict__.get("__file__") if type(module) is type(builtins) else None
        if not isinstance(file, str) or not os.path.isabs(file):
            continue
        file = os.path.realpath(file)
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


def pytest_sessionfinish(session: Any) -> None:
    emit("finished", strays=_strays()[:5], worker=hasattr(session.config, "workerinput"))
