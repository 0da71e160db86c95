"""Hashes of files' names, sizes and times, which show whether an environment has changed."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

# Caches, and other environments. A site-packages folder that is on the path has its own stamp.
_NOT_IMPORTED = {
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".git"),
    *("site-packages", "dist-packages", ".venv", ".tox", ".nox", "node_modules"),
}


def stamp(path: Path) -> str:
    """Changes with a file, or with any file in a folder."""
    found: list[object] = []
    pending, seen = [str(path)], set()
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
