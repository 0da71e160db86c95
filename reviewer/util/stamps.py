"""Hashes of files' names, sizes and times, which show whether an environment has changed.

An environment has tens of thousands of files. So the command starts this file as a script, on the
folders that the last review asked about, while it is still loading the rest of Demur.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO

# Caches, and other environments. A site-packages folder that is on the path has its own stamp.
_NOT_IMPORTED = {
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".git"),
    *("site-packages", "dist-packages", ".venv", ".tox", ".nox", "node_modules"),
}


def _read_stamp(path: str) -> str:
    found: list[object] = []
    pending, seen = [path], set()
    while pending:
        current = pending.pop()
        with suppress(OSError):
            status = os.stat(current)
            if (identity := (status.st_dev, status.st_ino)) in seen:  # links can form a loop
                continue
            seen.add(identity)
            found.append(current)
            try:
                folder = os.open(current, os.O_RDONLY | os.O_DIRECTORY)
            except NotADirectoryError:
                found.append((status.st_size, status.st_mtime_ns))
                continue
            try:
                for entry in os.scandir(folder):
                    if entry.name in _NOT_IMPORTED:
                        continue
                    if entry.is_file(follow_symlinks=False):
                        status = entry.stat()
                        found.append((entry.name, status.st_size, status.st_mtime_ns))
                    else:
                        pending.append(f"{current}/{entry.name}")
            finally:
                os.close(folder)
    return sha256(ascii(found).encode()).hexdigest()


class _EarlyStamps:
    def __init__(self, paths: list[str], lines: IO[str] | None) -> None:
        self._coming, self._lines = list(paths), lines
        self._read: dict[str, str] = {}
        self.asked: list[str] = []

    def take(self, path: str) -> str:
        """Empty if the script has no answer. Each is given once, so that it cannot grow stale."""
        self.asked.append(path)
        while self._lines and path in self._coming:
            line = self._lines.readline()
            self._read[self._coming.pop(0)] = line.strip() if line.endswith("\n") else ""
        return self._read.pop(path, "")


_early: list[_EarlyStamps] = []


def stamp(path: Path) -> str:
    """Changes with a file, or with any file in a folder."""
    return (_early and _early[-1].take(str(path))) or _read_stamp(str(path))


@contextmanager
def stamping_early() -> Iterator[None]:
    """A wrong guess at the folders costs only time."""
    import subprocess

    from reviewer.util.cache import cache_folder
    from reviewer.util.files import write_whole
    from reviewer.util.text import digest

    record = cache_folder("results") / digest("stamped folders", os.getcwd())
    paths: list[str] = []
    lines = None
    with ExitStack() as stack:
        with suppress(OSError, ValueError, TypeError):
            paths = json.loads(record.read_bytes())
            command = [sys.executable, "-I", "-S", "-u", __file__, *paths]
            script = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            )
            lines = stack.enter_context(script).stdout
            stack.callback(script.kill)
        _early.append(early := _EarlyStamps(paths if lines else [], lines))
        stack.callback(_early.pop)
        yield
    if (asked := list(dict.fromkeys(early.asked))) and asked != paths:
        with suppress(OSError):
            write_whole(record, json.dumps(asked).encode())


if __name__ == "__main__":
    for _path in sys.argv[1:]:
        print(_read_stamp(_path))
