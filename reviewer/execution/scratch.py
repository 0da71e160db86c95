"""A review's temporary folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PREFIX = "demur-run-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Removed on the way out or, after `kill -9`, by the next review."""
    _sweep()
    prefix = f"{_PREFIX}{_pid_space()}-{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _pid_space() -> int:
    """Containers may share a temporary folder, but a process id means nothing across them."""
    namespace = Path("/proc/self/ns/pid")
    return namespace.stat().st_ino if namespace.exists() else 0


def _sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}{_pid_space()}-*-*"):
        with suppress(OSError, ValueError):
            owner = int(folder.name.split("-")[3])
            if folder.lstat().st_uid == os.getuid() and not psutil.pid_exists(owner):
                shutil.rmtree(folder, ignore_errors=True)
