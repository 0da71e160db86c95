"""Results kept by content, outside the repository. A broken cache only ever costs time."""

import os
import shutil
import time
import uuid
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import platformdirs

from reviewer.util.files import write_whole
from reviewer.util.text import digest

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")

DEFAULT_MEGABYTES = 1000
_PIN_SECONDS = 24 * 3600
_ENTRIES = (
    *("results/*", "tools/*", "transcripts/*", "reviews/*", "policies/*", "trees/kept-*"),
    *("objects/*/??/*", "objects/*/pack", "objects/*/lfs"),
)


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


def cache_folder(name: str) -> Path:
    return private_folder(cache_home() / name)


def state_folder(name: str) -> Path:
    """For what a person decided, which must outlast the cache."""
    return private_folder(platformdirs.user_state_path("demur").resolve() / name)


def private_folder(folder: Path) -> Path:
    """The folder holds copies of the user's code, so other users of the machine are kept out."""
    with suppress(OSError):  # a write to the folder will report the cause
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        folder.chmod(0o700)
    return folder


class Cache:
    def __init__(self, *, enabled: bool = True) -> None:
        self.enabled, self._code = enabled, _own_code()

    def _path(self, key: object) -> Path:
        return cache_folder("results") / digest(self._code, key)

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
            with suppress(OSError):
                path = cache_folder("tools") / digest(key)
                path.mkdir(parents=True, exist_ok=True)
                path.touch()
                return path
        return None


def pin(owner: str, entries: Iterable[Path]) -> None:
    """Keep these entries for a day, whatever the limit. The owner's earlier pins are dropped."""
    file = cache_folder("pins") / owner
    if listing := b"\0".join(map(bytes, entries)):
        write_whole(file, listing)
    else:
        file.unlink(missing_ok=True)


def prune_cache() -> None:
    """Drop the entries that were used longest ago, down to `DEMUR_CACHE_MB`."""
    home, room = cache_home(), cache_limit()
    pinned: set[bytes] = set()
    for file in home.glob("pins/*"):
        with suppress(OSError):
            if file.stat().st_mtime > time.time() - _PIN_SECONDS:
                pinned.update(file.read_bytes().split(b"\0"))
            else:
                file.unlink()
    entries = []
    for entry in (entry for pattern in _ENTRIES for entry in home.glob(pattern)):
        with suppress(OSError):
            entries.append((bytes(entry) in pinned, entry.stat().st_mtime, _size(entry), entry))
    for is_pinned, _, size, entry in sorted(entries, reverse=True):
        room -= size
        if room < 0 and not is_pinned:
            with suppress(OSError):
                # Renamed first, because another review may be taking the same folder.
                gone = entry.rename(cache_folder("results") / uuid.uuid4().hex)
                shutil.rmtree(gone) if gone.is_dir() else gone.unlink()


def _size(entry: Path) -> int:
    inside = (os.path.join(top, name) for top, _, names in os.walk(entry) for name in names)
    return entry.lstat().st_size + sum(os.lstat(path).st_size for path in inside)
