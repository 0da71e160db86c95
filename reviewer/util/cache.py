"""Results kept by content, outside the repository. A broken cache only ever costs time."""

import os
import shutil
import time
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import platformdirs

from reviewer.util.text import digest

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")

DEFAULT_MEGABYTES = 1000
_SECONDS_TO_FILL_HALF = 600


def cache_home() -> Path:
    return Path(os.environ.get("DEMUR_CACHE_DIR") or platformdirs.user_cache_dir("demur")).resolve()


def cache_limit() -> int:
    """In bytes."""
    setting = os.environ.get("DEMUR_CACHE_MB", "")
    return (int(setting) if setting.isdigit() else DEFAULT_MEGABYTES) * 2**20


@cache
def _own_code() -> str:
    """Any edit or upgrade of Demur starts afresh. Installing the same code again does not."""
    checksums = []
    for top, folders, names in os.walk(Path(__file__).parents[1]):
        folders[:] = set(folders) - {"__pycache__"}
        for name in (name for name in names if name.endswith(".py")):
            with open(f"{top}/{name}", "rb", buffering=0) as file:
                checksums.append((name, zlib.crc32(file.read())))
    return digest(sorted(checksums))


def write_whole(path: Path, data: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_name(f"{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Cache:
    def __init__(self, *, enabled: bool = True) -> None:
        self.enabled = enabled
        self._home = cache_home()
        self._grew = False

    def _path(self, key: object) -> Path:
        return self._home / "results" / digest(_own_code(), key)

    def get(self, key: object, kind: type[M]) -> M | None:
        if self.enabled:
            with suppress(OSError, ValueError):
                path = self._path(key)
                checksum, _, body = path.read_text("utf-8").partition("\n")
                if checksum == digest(body):
                    path.touch()
                    return kind.model_validate_json(body)
        return None

    def put(self, key: object, value: "BaseModel") -> None:
        if self.enabled:
            self._grew = True
            with suppress(OSError, ValueError):
                body = value.model_dump_json()
                write_whole(self._path(key), f"{digest(body)}\n{body}".encode())

    def remember(
        self, key: object, kind: type[M], compute: Callable[[], M], keep: Callable[[M], bool]
    ) -> M:
        if (known := self.get(key, kind)) is not None:
            return known
        if keep(value := compute()):
            self.put(key, value)
        return value

    def folder(self, key: object) -> Path | None:
        """A folder for a tool's own cache. None when there is no cache to be had."""
        if self.enabled:
            self._grew = True
            with suppress(OSError):
                path = self._home / "tools" / digest(key)
                path.mkdir(parents=True, exist_ok=True)
                path.touch()
                return path
        return None

    def prune(self) -> None:
        """Drop the entries that were used longest ago, down to `DEMUR_CACHE_MB`."""
        room = cache_limit()
        half_empty = self._home / f"half-empty-{room}"
        with suppress(OSError):
            if time.time() - half_empty.stat().st_mtime < _SECONDS_TO_FILL_HALF:
                return  # measuring a large cache takes a fifth of a second
        if not self._grew:
            return
        entries = []
        for part in ("results", "tools", "transcripts", "reviews"):
            for entry in (self._home / part).glob("*"):
                with suppress(OSError):
                    entries.append((entry.stat().st_mtime, _size(entry), entry))
        for _, size, entry in sorted(entries, reverse=True):
            room -= size
            if room < 0:
                with suppress(OSError):
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if room > cache_limit() / 2:
            with suppress(OSError):
                half_empty.touch()


def _size(entry: Path) -> int:
    inside = (os.path.join(top, name) for top, _, names in os.walk(entry) for name in names)
    return entry.lstat().st_size + sum(os.lstat(path).st_size for path in inside)
