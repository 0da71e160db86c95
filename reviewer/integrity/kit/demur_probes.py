"""Notes which probed lines run, in pytest and in any Python process that a test starts.

As a plugin, it also runs the likeliest tests first, and stops once every probe has been reached.
"""

from __future__ import annotations

import json
import os
from typing import Any

with open(os.environ["DEMUR_PROBES"], encoding="utf-8") as _file:
    JOB = json.load(_file)
_LOG = os.open(JOB["log"], os.O_RDWR | os.O_APPEND | os.O_CREAT)
_write, _read, _encode = os.write, os.pread, json.JSONEncoder().encode
_test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
_reached: set[bytes] = set()
_offset = 0


class _Seen(dict):  # type: ignore[type-arg]
    """A lookup is the whole cost of a probe, after its first time."""

    def __missing__(self, probe: int) -> None:
        self[probe] = None
        _write(_LOG, f"{probe} {_encode(_test)}\n".encode())


seen = _Seen()


def pytest_collection_modifyitems(items: list[Any]) -> None:
    def rank(item: Any) -> tuple[int, bool]:
        path, name = item.nodeid.split("::")[0], item.name.lower().replace("_", "")
        group = (item.cls.__name__.lower() if getattr(item, "cls", None) else "") + name
        return -JOB["likely"].get(path, 0), not any(word in group for word in JOB["words"])

    items.sort(key=rank)


def pytest_runtest_setup(item: Any) -> None:
    global _test
    _test = item.nodeid
    if JOB["every_test"]:
        seen.clear()


def pytest_runtest_teardown(item: Any) -> None:
    global _offset
    news = _read(_LOG, 2**20, _offset).rpartition(b"\n")[0]
    _offset += len(news)
    _reached.update(line.split()[0] for line in news.splitlines() if line)
    if len(_reached) >= JOB["count"] and not JOB["every_test"]:
        item.session.shouldstop = "every changed line has run"
