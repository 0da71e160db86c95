"""A review's temporary folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "demur-run-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Removed when the review ends or, after `kill -9`, by the next review."""
    parent = parent or Path(tempfile.gettempdir())
    _remove_abandoned(parent)
    prefix = f"{_PREFIX}{_pid_namespace()}-{os.getpid()}-"
    with tempfile.TemporaryDirectory(
        prefix=prefix, dir=parent, ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder).resolve()


def _pid_namespace() -> int:
    """Containers may share a temporary folder, but a process id means nothing across them."""
    namespace = Path("/proc/self/ns/pid")
    return namespace.stat().st_ino if namespace.exists() else 0


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}{_pid_namespace()}-*-*"):
        import psutil  # slow to import, and seldom needed

        with suppress(OSError, ValueError):
            owner = int(folder.name.split("-")[3])
            if folder.lstat().st_uid == os.getuid() and not psutil.pid_exists(owner):
                shutil.rmtree(folder, ignore_errors=True)
